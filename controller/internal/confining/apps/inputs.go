package apps

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/sibling"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// inputs are the paths that decide how the next run is confined. They need not exist.
type inputs struct {
	// trees are files, or folders with all that is in them.
	trees []string
	// programs are files that a search of PATH passes over if it cannot reach them.
	programs []string
	// folders are searched for profiles. Their other files do not matter.
	folders []string
}

// inputs lists what decides the next run of a program.
func (p *Profile) inputs(c *confinement, o Options, t target) inputs {
	in := inputs{trees: slices.Concat(c.files, []string{o.Log}), folders: p.library.Dirs}
	if p.Origin != builtin {
		in.trees = append(in.trees, p.File)
	}
	if home, err := registry.Home(); err == nil {
		in.trees = append(in.trees, home)
		in.folders = append(slices.Clip(in.folders), filepath.Join(home, "apps"))
	}
	config, _ := p.library.pavoFile()
	in.trees = append(in.trees, config)
	for _, dir := range in.folders {
		entries, _ := os.ReadDir(dir) // One that cannot be read holds no profile.
		for _, entry := range entries {
			if namesProfile(entry.Name()) && !entry.Type().IsRegular() {
				in.trees = append(in.trees, filepath.Join(dir, entry.Name()))
			}
		}
	}
	in.programs = slices.Concat(ownPrograms(), wrapperFiles(t.name, slices.Concat(t.wrappers, []string{o.Wrapper})))
	return in
}

// importCandidate returns the one file that an import may name, or "".
func importCandidate(from, name string) string {
	switch {
	case filepath.IsAbs(name):
		return name
	case from == "" || sbpl.IsBuiltin(from):
		return ""
	}
	return filepath.Join(filepath.Dir(from), name)
}

// ownPrograms lists Sandwitness's programs, and the links by which the user starts it.
func ownPrograms() (paths []string) {
	self, _ := os.Executable()
	called, _ := exec.LookPath(os.Args[0])
	paths = []string{self, called}
	for _, name := range []string{"sandwitness-exec", wrapperProgram, "sandwitness-runner-standard", "sandwitness-runner-pledge", "sandwitness-runner-debuggable"} {
		path, _ := sibling.Path(name) // Without it, no run starts.
		paths = append(paths, path)
	}
	return paths
}

// wrapperFiles lists a program's wrappers, with what they need. A shim of version 0.1.0 does
// not say where it is, but it works only from a folder on PATH.
func wrapperFiles(name string, known []string) (paths []string) {
	for dir := range strings.SplitSeq(os.Getenv("PATH"), ":") {
		known = append(known, filepath.Join(dir, filepath.Base(name)))
	}
	for _, path := range known {
		if w, ok := readWrapper(path); ok {
			paths = append(paths, path, w.program, envPath, shellPath)
		}
	}
	return paths
}
