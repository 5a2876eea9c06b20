package load

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// HostFlags are what --allow-host and --deny-host gave.
type HostFlags struct{ Allow, Deny HostPatterns }

// HostPatterns is the value of a flag that repeats and takes commas.
type HostPatterns []hosts.Pattern

// Set adds the patterns of one value. An empty one is refused: it is usually a variable
// that is not set, and must not leave the program without a list.
func (p *HostPatterns) Set(value string) error {
	for text := range strings.SplitSeq(value, ",") {
		if text = strings.TrimSpace(text); text == "" {
			return errors.New("a host is missing; give one such as example.org or *.example.org:443")
		}
		pattern, err := hosts.Parse(text)
		if err != nil {
			return err
		}
		*p = append(*p, pattern)
	}
	return nil
}

// String returns a value that Set reads back.
func (p *HostPatterns) String() string {
	var texts []string
	for _, pattern := range *p {
		texts = append(texts, pattern.String())
	}
	return strings.Join(texts, ",")
}

// Type names the value in a command's help.
func (*HostPatterns) Type() string { return "patterns" }

// Arguments returns the flags as they are written on a command line.
func (f HostFlags) Arguments() (args []string) {
	if len(f.Allow) > 0 {
		args = append(args, "--allow-host="+f.Allow.String())
	}
	if len(f.Deny) > 0 {
		args = append(args, "--deny-host="+f.Deny.String())
	}
	return args
}

// AddTo lays the flags after a profile, each as a fragment that has the flag's name.
func (f HostFlags) AddTo(document format.Document) (format.Document, error) {
	if len(f.Allow)+len(f.Deny) > 0 && document.Format != format.SBPL {
		hint := "list the hosts in the policy's own file"
		if document.Format == format.Pledge {
			hint = "a pledge cannot name a host, so use a profile"
		}
		return document, fmt.Errorf("%w\nhint: %s", diag.Errorf(diag.BadRequest, diag.Position{},
			"--allow-host and --deny-host add only to an SBPL profile, and this policy's format is %s", document.Format), hint)
	}
	document.Sources = slices.Concat(document.Sources, f.Allow.fragment("allow-host"), f.Deny.fragment("deny-host"))
	return document, nil
}

func (p *HostPatterns) fragment(form syntax.Expr) []sbpl.Source {
	if len(*p) == 0 {
		return nil
	}
	var lines []syntax.Expr
	for _, pattern := range *p {
		lines = append(lines, syntax.Form(form, syntax.String(pattern.String())))
	}
	return []sbpl.Source{{Name: "--" + string(form), Text: []byte(syntax.Append("", lines...))}}
}
