// Package apps runs everyday programs under named profiles, and patches them so
// that they always run so.
package apps

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// An Origin is where a profile was found.
type Origin string

// The origins, in the order in which they are searched.
const (
	given   Origin = "given"
	user    Origin = "user"
	pavo    Origin = "pavo"
	builtin Origin = "builtin"
)

// anyProgram stands in a header for the path, if the profile is for no program in particular.
const anyProgram = "*"

// A Profile is a policy for one program.
type Profile struct {
	Name  string `json:"name"`
	Title string `json:"title"`
	// Program is empty if it is to be found on PATH, and * if the user is to name it.
	Program string `json:"program"`
	Origin  Origin `json:"origin"`
	// File is absolute, or else builtin:NAME.
	File string `json:"file"`
	Text string `json:"text,omitempty"`

	// AskMacOS, if set, has the system compile a profile that the model cannot read, before a program is patched to need it.
	AskMacOS func(*format.Policy) error `json:"-"`

	pavo *pavoEntry
	// library is where it was sought.
	library Library
}

// parseProfile leaves Name empty if the first line is no Buckle Up header.
func parseProfile(origin Origin, file string, data []byte) (*Profile, error) {
	if len(data) > sbpl.MaxSource {
		return nil, fmt.Errorf("%s is larger than the limit of 4 MiB", file)
	}
	text, err := sbpl.Decode(sbpl.Source{Name: file, Text: data})
	if err != nil {
		return nil, err
	}
	p := &Profile{Origin: origin, File: file, Text: text}
	first, _, _ := strings.Cut(text, "\n")
	if rest, ok := strings.CutPrefix(strings.TrimSpace(first), ";:buckleup:"); ok {
		fields := regexp.MustCompile(`^[^:]*:([^:]+):([^:]*):(.*?):?$`).FindStringSubmatch(rest)
		if fields == nil {
			return nil, fmt.Errorf("%s:1: the header must be ;:buckleup:0.1:SHORT:LONG NAME:PATH:", file) //nolint:staticcheck // The colon is the header's.
		}
		p.Name, p.Title, p.Program = strings.TrimSpace(fields[1]), strings.TrimSpace(fields[2]), strings.TrimSpace(fields[3])
	}
	return p, nil
}

func readProfile(origin Origin, file string) (*Profile, error) {
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	data, err := readRegular(file)
	if err != nil {
		return nil, err
	}
	return parseProfile(origin, file, data)
}

// readRegular does not open a FIFO, which would block.
func readRegular(file string) ([]byte, error) {
	info, err := os.Stat(file)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a regular file", file)
	}
	return host.ReadPolicy(file)
}

// reference returns arguments of "app run" that name this very file. With a short name,
// a wrapper whose profile was removed could find another profile of that name.
func (p *Profile) reference() []string {
	if p.Origin == pavo {
		return []string{"--pavo-config", p.File, "--", string(pavo) + ":" + p.Name}
	}
	return []string{"--", p.File}
}
