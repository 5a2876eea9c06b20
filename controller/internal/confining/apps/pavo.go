package apps

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// A pavoEntry is one program of pavo.json.
type pavoEntry struct {
	Command      string  `json:"command"`
	ExecPromises *string `json:"execpromises"`
	Unveil       []struct {
		Path        string `json:"path"`
		Permissions string `json:"permissions"`
	} `json:"unveil"`
	Commands []string `json:"commandstounveil"`

	// config is the whole file, for the lines of the unveils.
	config []byte
}

// pavoFile returns where the configuration is, and whether the user named that very file.
func (l Library) pavoFile() (file string, named bool) {
	file = cmp.Or(l.PavoConfig, os.Getenv("PAVO_CONFIG_FILE"))
	dir := cmp.Or(os.Getenv("PAVO_CONFIG_DIR"), os.Getenv("XDG_CONFIG_HOME"), os.Getenv("HOME")+"/.config")
	return cmp.Or(file, filepath.Join(dir, "pavo.json")), file != ""
}

func (l Library) readPavo() ([]*Profile, error) {
	file, named := l.pavoFile()
	file, err := filepath.Abs(file)
	if err != nil {
		return nil, err
	}
	data, err := readRegular(file)
	if !named && errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	entries, err := parsePavo(data)
	if err != nil {
		return nil, fmt.Errorf("%s is not a pavo configuration: %w", file, err)
	}
	var profiles []*Profile
	for i, entry := range entries {
		if entry == nil || entry.Command == "" {
			return nil, fmt.Errorf("%s: entry %d has no command", file, i+1)
		}
		entry.config = data
		text, err := json.MarshalIndent(entry, "", "  ")
		if err != nil {
			return nil, err
		}
		profiles = append(profiles, &Profile{Name: entry.Command, Origin: pavo, File: file, Text: string(text), pavo: entry})
	}
	return profiles, nil
}

func parsePavo(data []byte) ([]*pavoEntry, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	// encoding/json would replace the stray bytes, and so unveil or hide another path.
	if err != nil || !utf8.Valid(text) {
		return nil, errors.New("the text is not valid UTF-8\nhint: save the file as UTF-8")
	}
	// Unlike a Decoder, Unmarshal also refuses text after the end.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(json.RawMessage))); ok {
		offset := max(syntax.Offset-1, 0)
		line := bytes.Count(text[:offset], []byte("\n")) + 1
		if culprit, size := utf8.DecodeRune(text[offset:]); size > 1 { // The library names only its first byte.
			return nil, fmt.Errorf("line %d: invalid character %#U\nhint: JSON needs plain quotes and plain spaces", line, culprit)
		}
		return nil, fmt.Errorf("line %d: %w", line, syntax)
	}
	var config struct {
		Entries []*pavoEntry `json:"config"`
	}
	// A misspelt execpromises would otherwise leave the program unpledged.
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.DisallowUnknownFields()
	err = decoder.Decode(&config)
	return config.Entries, err
}

// unveils returns the entry's own, as they are written.
func (e *pavoEntry) unveils() (written []pledge.Path) {
	for _, u := range e.Unveil {
		unveil := pledge.Path{Name: u.Path, Letters: u.Permissions}
		// The decoder keeps no positions, so the line is known only for a path that is written once.
		if quoted := []byte(strconv.Quote(u.Path)); bytes.Count(e.config, quoted) == 1 {
			before, _, _ := bytes.Cut(e.config, quoted)
			unveil.Line = bytes.Count(before, []byte("\n")) + 1
		}
		written = append(written, unveil)
	}
	return written
}

// spec is the pledge that pavo would give the entry's program, with physical paths.
func (e *pavoEntry) spec() (pledge.Spec, error) {
	wanted := []pledge.Path{{Name: "/dev/null", Letters: "r"}, {Name: "/dev/urandom", Letters: "r"}}
	for _, command := range e.Commands {
		if path, err := exec.LookPath(command); err == nil {
			wanted = append(wanted, pledge.Path{Name: path, Letters: "rx"})
		}
	}
	wanted = append(wanted, e.unveils()...)
	spec := pledge.Spec{Promises: e.ExecPromises}
	for _, u := range wanted {
		path, err := host.Physical(u.Name)
		if err != nil {
			return spec, err
		}
		if _, err := os.Stat(path); !errors.Is(err, fs.ErrNotExist) { // pavo skips these.
			spec.Unveil = append(spec.Unveil, pledge.Path{Name: path, Letters: u.Letters})
		}
	}
	return spec, nil
}
