package setup

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// An installed gathers the physical files and folders that programs need to read and run.
type installed struct {
	run   Run
	paths []string
}

// programFiles supplies PROGRAM_FILES: the named program, wherever it is installed.
func programFiles(run Run, s *Supplied) error {
	found := installed{run: run}
	found.program(run.Program)
	return s.add("PROGRAM_FILES", found.paths...)
}

// toolchainRoots are folders that hold toolchains and nothing else: a variable, and the usual place.
var toolchainRoots = []struct{ variable, inHome string }{
	{"GOROOT", ""}, {"JAVA_HOME", ""}, {"CONDA_PREFIX", ""}, {"FNM_DIR", ""}, {"UV_PYTHON_INSTALL_DIR", ""},
	{"RUSTUP_HOME", ".rustup"}, {"PYENV_ROOT", ".pyenv"}, {"RBENV_ROOT", ".rbenv"}, {"NVM_DIR", ".nvm"},
	{"VOLTA_HOME", ".volta"}, {"ASDF_DATA_DIR", ".asdf"}, {"MISE_DATA_DIR", ".local/share/mise"},
}

// toolchains supplies TOOLS: what the search path and the toolchains' variables lead to.
func toolchains(run Run, s *Supplied) error {
	found := installed{run: run}
	for _, root := range toolchainRoots {
		if root.inHome != "" || filepath.IsAbs(run.Getenv(root.variable)) {
			if dir, ok := run.trustedAs(run.folder(root.variable, root.inHome), policy.Directory); ok {
				found.add(dir)
			}
		}
	}
	folders := append(filepath.SplitList(run.Getenv("PATH")), filepath.Join(run.folder("CARGO_HOME", ".cargo"), "bin"))
	if venv := run.Getenv("VIRTUAL_ENV"); venv != "" {
		folders = append(folders, filepath.Join(venv, "bin"))
	}
	var searched []string
	for _, folder := range folders {
		if dir, ok := run.trustedAs(folder, policy.Directory); ok && !slices.Contains(searched, dir) {
			searched = append(searched, dir)
			found.searchFolder(dir)
		}
	}
	return s.add("TOOLS", found.paths...)
}

// add takes a physical path. If that is itself a link, the rule for it opens nothing.
func (in *installed) add(path string) {
	covered := slices.ContainsFunc(in.paths, func(dir string) bool { return policy.Within(path, dir) })
	if !covered && !in.run.tooBroad(path) && !in.run.allows(policy.Exec, path, policy.RegularFile) && exists(path) {
		in.paths = append(in.paths, path)
	}
}

// searchFolder adds a folder of the search path, and the programs that its links lead to.
func (in *installed) searchFolder(dir string) {
	if slices.Contains([]string{"/usr/bin", "/usr/sbin", "/bin", "/sbin"}, dir) {
		return // Their many links stay within the system.
	}
	// Any other folder may hold more than programs, so those are taken one by one.
	onlyPrograms := in.prefixOf(dir)
	entries, _ := os.ReadDir(dir) // What we cannot list, the program cannot use.
	const maxLoose = 256          // Such as Windows's own folders, which WSL puts on the search path.
	if !onlyPrograms && len(entries) > maxLoose {
		return
	}
	for _, entry := range entries {
		path := filepath.Join(dir, entry.Name())
		if target, err := os.Readlink(path); !onlyPrograms || entry.Type() == fs.ModeSymlink && err == nil && strings.Contains(target, "/") {
			in.program(path)
		}
	}
}

// program adds an executable file, the package that it is part of, and its interpreters.
func (in *installed) program(path string) {
	const maxInterpreters = 4 // As Linux allows.
	for range 1 + maxInterpreters {
		file, ok := in.run.trustedAs(path, policy.RegularFile)
		if !ok || !isExecutable(file) {
			return
		}
		if top, _, found := strings.Cut(file, "/node_modules/"); found {
			in.add(top + "/node_modules") // Its dependencies may lie beside it.
		} else {
			in.prefixOf(filepath.Dir(file))
		}
		in.add(file)
		path = in.run.interpreter(file)
		// A venv's python is a link out of the venv, which it still needs.
		if dir, ok := in.run.trustedAs(filepath.Dir(path), policy.Directory); ok {
			in.prefixOf(dir)
		}
	}
}

// wholePrefixMarks tell that a prefix holds one toolchain: conda, Go, a JDK or Rust.
var wholePrefixMarks = []string{"conda-meta", "pkg/tool", "lib/modules", "lib/rustlib"}

// prefixOf reports whether dir is a folder of programs. If so, it adds that and the folders
// beside it that those programs need. The rest of the prefix may be anything, as in ~/.cargo.
func (in *installed) prefixOf(dir string) bool {
	prefix := filepath.Dir(dir)
	var parts []string
	switch filepath.Base(dir) {
	case "bin", "sbin":
		parts = []string{"lib", "lib64", "libexec", "include", "share", "pyvenv.cfg"}
	case "shims":
		parts = []string{"bin", "libexec", "versions", "version", "installs", "plugins"}
	default:
		return false
	}
	if slices.Contains(in.paths, dir) {
		return true
	}
	if !policy.Within(in.run.Home, prefix) {
		if slices.ContainsFunc(wholePrefixMarks, func(mark string) bool { return exists(filepath.Join(prefix, mark)) }) {
			in.add(prefix)
		}
		for _, part := range parts {
			in.add(filepath.Join(prefix, part))
		}
	}
	in.add(dir)
	return true
}

// interpreter returns the program that a script's first line names, or "".
func (r Run) interpreter(file string) string {
	f, err := os.Open(file)
	if err != nil {
		return ""
	}
	defer f.Close()
	head := make([]byte, 256)
	n, _ := f.Read(head) // An empty file is no script.
	line, _, _ := bytes.Cut(head[:n], []byte("\n"))
	command, isScript := strings.CutPrefix(string(line), "#!")
	words := strings.Fields(command)
	if !isScript || len(words) == 0 {
		return ""
	}
	if filepath.Base(words[0]) != "env" {
		if r.wasWritable(file) {
			return "" // An earlier run could have chosen the path.
		}
		return words[0]
	}
	for _, word := range words[1:] {
		if !strings.HasPrefix(word, "-") && !strings.Contains(word, "=") {
			if strings.Contains(word, "/") {
				return "" // env does not search for it.
			}
			return r.lookPath(word)
		}
	}
	return ""
}

// lookPath finds a name in the absolute folders of the program's search path, or returns "".
func (r Run) lookPath(name string) string {
	for _, dir := range filepath.SplitList(r.Getenv("PATH")) {
		if path := filepath.Join(dir, name); filepath.IsAbs(dir) && isExecutable(path) {
			return path
		}
	}
	return ""
}

func isExecutable(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}
