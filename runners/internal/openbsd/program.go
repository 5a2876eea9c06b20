package openbsd

import (
	"debug/elf"
	"errors"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// loader is opened by the kernel, under the new program's promises and unveil.
const loader = "/usr/libexec/ld.so"

// loaderPaths are what the kernel and ld.so read to start a dynamic program.
var loaderPaths = []string{loader, "/var/run/ld.so.hints", "/usr/lib", "/usr/local/lib", "/usr/X11R6/lib"}

// Dynamic reports whether a file names a loader. One that cannot be read does
// not, so that doubt adds no rights.
func Dynamic(path string) bool {
	file, err := elf.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	return slices.ContainsFunc(file.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP })
}

// ForProgram plans for a process that stays unpledged until it executes a program.
func ForProgram(p *pledge.Pledge, dynamic bool, lookup policy.PathLookup) (*Plan, error) {
	promised := p.ExecPromises
	if promised == pledge.Unpledged {
		return nil, errors.New("OpenBSD drops the unveil of a program that starts without promises; give --promises, or execpromises in the policy")
	}
	plan := &Plan{Unveil: slices.Clone(p.Unveiled), Promises: pledge.Unpledged, ExecPromises: promised}
	if dynamic && !promised.Has(pledge.Stdio) {
		plan.ExecPromises |= pledge.Stdio
		plan.Warnings = append(plan.Warnings, `added "stdio", which the loader needs`)
	}
	if dynamic && !promised.Has(pledge.Rpath) {
		plan.lendRpath()
	}
	if len(plan.Unveil) == 0 {
		return plan, nil
	}
	letters := "x"
	if promised.Has(pledge.Rpath) {
		letters = "rx" // an interpreter reads its script
	}
	for _, program := range p.Programs {
		plan.grant(program, policy.RegularFile, letters)
	}
	// A static program, as the shell is, may start dynamic ones.
	if dynamic || promised.Has(pledge.Exec|pledge.Rpath) {
		for _, path := range loaderPaths {
			if found := policy.Resolve(path, true, lookup); found.Err == nil && found.Vnode != 0 {
				plan.grant(found.Path, found.Vnode, "r")
			}
		}
	}
	return plan, nil
}

// lendRpath promises rpath for the loader's sake, and has unveil refuse the
// reads that its absence would have.
func (p *Plan) lendRpath() {
	p.ExecPromises |= pledge.Rpath
	if len(p.Unveil) == 0 {
		p.Unveil = []pledge.Unveiled{{Path: "/", Letters: "wxc", Vnode: policy.Directory}}
	}
	for i, u := range p.Unveil {
		p.Unveil[i].Letters = strings.ReplaceAll(u.Letters, "r", "")
	}
	warning := `added "rpath", which the loader needs; unveil refuses to read anything but its files`
	if p.ExecPromises&(pledge.Fattr|pledge.Chown) != 0 {
		warning += ", but a writable file's attributes can now be changed by its path"
	}
	p.Warnings = append(p.Warnings, warning)
}

// nearest returns the unveil that decides for a path. A hidden path's has no letters.
func (p *Plan) nearest(path string) (nearest pledge.Unveiled) {
	for _, u := range p.Unveil {
		covers := u.Path == path || u.IsTree() && policy.Within(path, u.Path)
		if covers && len(u.Path) > len(nearest.Path) {
			nearest = u
		}
	}
	return nearest
}

// grant adds letters to those that a path has. The nearest rule decides alone,
// so the new one has to repeat what it would have inherited.
func (p *Plan) grant(path string, vnode policy.Vnode, letters string) {
	nearest := p.nearest(path)
	granted := pledge.Unveiled{Path: path, Vnode: vnode}
	for _, letter := range "rwxc" {
		if strings.ContainsRune(nearest.Letters+letters, letter) {
			granted.Letters += string(letter)
		}
	}
	if granted.Letters != nearest.Letters {
		p.Unveil = append(slices.DeleteFunc(p.Unveil, func(u pledge.Unveiled) bool { return u.Path == path }), granted)
	}
}
