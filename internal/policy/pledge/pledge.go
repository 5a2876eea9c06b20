// Package pledge compiles OpenBSD's pledge and unveil to the policy model, as the
// kernel of 2026 has them. Each promise is an operation of its own name, and each
// of unveil's letters is one such as "unveil-r".
package pledge

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// A Spec is a policy as it was written.
type Spec struct {
	// Nil promises restrict nothing, and empty ones allow nothing.
	Promises, ExecPromises *string
	Unveil                 []Path
	File                   string
	Line                   int
}

// A Path is one call of unveil.
type Path struct {
	Name, Letters string
	Line          int
}

// Options say where the paths are.
type Options struct {
	Lookup policy.PathLookup
	// Dir is where a relative path starts.
	Dir string
	// Home is only for a hint about ~.
	Home string
	// Programs are physical paths to let run, whatever is unveiled: the program
	// that is to be confined, and its interpreters.
	Programs []string
	// OnOpenBSD is set for a model of OpenBSD itself, and not of the emulation on Linux.
	OnOpenBSD bool
}

// A Pledge is a compiled Spec.
type Pledge struct {
	// Promises and ExecPromises are Unpledged if they were left out.
	Promises, ExecPromises Promises
	// Unveiled has the last call for each physical path, outermost first.
	Unveiled []Unveiled
	// Warnings say what is valid but may not do what it seems to.
	Warnings []diag.Diagnostic
	Pos      diag.Position
	// Programs are those of [Options].
	Programs []string

	onOpenBSD bool
}

// Unveiled is a path as the kernel holds it.
type Unveiled struct {
	Path, Letters string
	// Vnode is zero if nothing is known of the file, which then counts as a directory.
	Vnode policy.Vnode
	Pos   diag.Position
}

// maxUnveiled is the kernel's limit on directories, and also on names.
const maxUnveiled = 128

// Compile checks a spec and resolves its paths. Its error is a [*diag.Diagnostic].
func Compile(spec Spec, options Options) (*Pledge, error) {
	p := &Pledge{Promises: Unpledged, ExecPromises: Unpledged, Programs: options.Programs, onOpenBSD: options.OnOpenBSD}
	p.Pos = diag.Position{File: spec.File, Line: spec.Line, Column: 1}
	for _, list := range []struct {
		text *string
		into *Promises
	}{{spec.Promises, &p.Promises}, {spec.ExecPromises, &p.ExecPromises}} {
		var err error
		if list.text != nil {
			*list.into, err = Parse(*list.text)
		}
		if err != nil {
			return nil, fault(p.Pos, err.Error())
		}
	}
	for _, written := range spec.Unveil {
		at := diag.Position{File: spec.File, Line: written.Line, Column: 1}
		next, err := resolve(written, at, options)
		if err != nil {
			return nil, fault(at, err.Error())
		}
		p.Unveiled = append(slices.DeleteFunc(p.Unveiled, func(u Unveiled) bool { return u.Path == next.Path }), next)
		if len(p.Unveiled) > 2*maxUnveiled {
			break
		}
	}
	slices.SortStableFunc(p.Unveiled, func(a, b Unveiled) int { return cmp.Compare(len(a.Path), len(b.Path)) })
	if p.Promises != Unpledged && p.Promises.Has(Exec) && p.ExecPromises == Unpledged {
		p.warn(p.Pos, "unpledged_exec",
			`with "exec" and no execpromises, a program that is started has neither promises nor unveil`)
	}
	p.warnOfHalves()
	return p, p.checkLimits()
}

// fault takes a message that may end with a line of hint.
func fault(at diag.Position, text string) error {
	message, hint, _ := strings.Cut(text, "\nhint: ")
	return diag.Errorf(diag.BadPolicy, at, "%s", message).WithHint(hint)
}

func (p *Pledge) warn(at diag.Position, code, message string) {
	p.Warnings = append(p.Warnings, diag.Diagnostic{Code: code, Severity: diag.Warning, Pos: at, Message: message})
}

func resolve(written Path, at diag.Position, options Options) (Unveiled, error) {
	u := Unveiled{Pos: at}
	for _, letter := range written.Letters {
		if !strings.ContainsRune(letters, letter) {
			return u, fmt.Errorf("unveil has no permission %q\nhint: the letters are r (read), w (write), x (execute) and c (create and remove)", letter)
		}
	}
	for _, letter := range letters {
		if strings.ContainsRune(written.Letters, letter) {
			u.Letters += string(letter)
		}
	}
	name := written.Name
	switch {
	case name == "":
		return u, fmt.Errorf("unveil needs a path")
	case !path.IsAbs(name):
		name = options.Dir + "/" + name
	}
	found := policy.Resolve(name, true, options.Lookup)
	if found.Err != nil {
		return u, fmt.Errorf("cannot unveil %s: %w", written.Name, found.Err)
	}
	u.Path, u.Vnode = found.Path, found.Vnode
	if _, _, absent := options.Lookup(u.Path); absent != nil {
		if _, _, err := options.Lookup(path.Dir(u.Path)); err != nil {
			hint := "only the last name may be absent"
			if first, rest, _ := strings.Cut(written.Name, "/"); options.Home != "" && (first == "~" || first == "$HOME") {
				hint = fmt.Sprintf("nothing expands %s, so write %q", first, path.Join(options.Home, rest))
			}
			return u, fmt.Errorf("cannot unveil %s: its directory does not exist\nhint: %s", written.Name, hint)
		}
		u.Vnode = policy.RegularFile
	}
	return u, nil
}

// IsTree reports whether the call covers what is below its path too.
func (u Unveiled) IsTree() bool { return u.Vnode == policy.Directory || u.Vnode == 0 }

func (p *Pledge) checkLimits() error {
	dirs, files := map[string]bool{}, 0
	for _, u := range p.Unveiled {
		if u.IsTree() {
			dirs[u.Path] = true
		} else {
			dirs[path.Dir(u.Path)] = true
			files++
		}
		if len(dirs) > maxUnveiled || files > maxUnveiled {
			return diag.Errorf(diag.PolicyTooLarge, u.Pos, "unveil has a limit of %d directories and %[1]d files", maxUnveiled)
		}
	}
	return nil
}

// warnOfHalves finds access that has its letter and not its promise, or the reverse.
func (p *Pledge) warnOfHalves() {
	if p.Promises == Unpledged || len(p.Unveiled) == 0 {
		return
	}
	held := p.Promises
	if p.ExecPromises != Unpledged {
		held |= p.ExecPromises
	}
	for _, pair := range [...]struct {
		letter        string
		usual, others Promises
	}{{"r", Rpath, 0}, {"w", Wpath, Fattr | Chown | Unix}, {"x", Exec, 0}, {"c", Cpath, Dpath | Unix}} {
		i := slices.IndexFunc(p.Unveiled, func(u Unveiled) bool { return strings.Contains(u.Letters, pair.letter) })
		switch {
		case i >= 0 && held&(pair.usual|pair.others) == 0:
			p.warn(p.Unveiled[i].Pos, "missing_promise",
				fmt.Sprintf("the letter %q on %s allows nothing without the promise %q", pair.letter, p.Unveiled[i].Path, pair.usual))
		case i < 0 && held.Has(pair.usual):
			p.warn(p.Pos, "missing_letter",
				fmt.Sprintf("the promise %q reaches no file, as no path is unveiled with the letter %q", pair.usual, pair.letter))
		}
	}
}

// ForProgram returns the pledge for running a program that makes none of its own. It and all
// that it starts get the promises that are in both lists, so that neither list is exceeded.
func (p *Pledge) ForProgram() *Pledge {
	next := *p
	next.Promises, next.ExecPromises = Unpledged, p.Promises&p.ExecPromises
	return &next
}

// Executed returns the pledge of a program that this process executes.
func (p *Pledge) Executed() *Pledge {
	next := *p
	if next.Promises = p.ExecPromises; next.Promises == Unpledged {
		next.Unveiled = nil
	}
	return &next
}
