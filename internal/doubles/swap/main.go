// Swap edits a copy of the checkout, so that Linux builds and tests the code of another system.
// It is run by .ci/doubles, at the top of the copy:
//
//	swap darwin|openbsd DOUBLES
package main

import (
	"fmt"
	"go/build"
	"io/fs"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

const kernelFolder = "internal/doubles/kernel"

var (
	constraint    = regexp.MustCompile(`(?m)^//go:build .*$`)
	packageClause = regexp.MustCompile(`(?m)^package \w+$`)
	exported      = regexp.MustCompile(`(?m)^(?:func|const) ([A-Z]\w*)`)
	condition     = regexp.MustCompile(`\[(!?)(linux|darwin|openbsd)\]`)
	applesFile    = regexp.MustCompile(`"/usr/(bin/(?:log|codesign)|lib/[\w.]+\.dylib)"`)
)

type swap struct {
	system, doubles string
	// doubled matches a use of anything that the package kernel stands in for.
	doubled *regexp.Regexp
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: swap darwin|openbsd DOUBLES")
	}
	if _, err := os.Stat(".git"); err == nil {
		log.Fatal("this is a checkout, and swap edits only a copy")
	}
	kernel, err := os.ReadFile(kernelFolder + "/kernel_linux.go")
	if err != nil {
		log.Fatal(err)
	}
	var names []string
	for _, match := range exported.FindAllStringSubmatch(string(kernel), -1) {
		names = append(names, match[1])
	}
	s := swap{os.Args[1], os.Args[2], regexp.MustCompile(`\b(unix|syscall)\.(` + strings.Join(names, "|") + `)\b`)}
	if err := filepath.WalkDir(".", s.visit); err != nil {
		log.Fatal(err)
	}
}

func (s swap) visit(path string, _ fs.DirEntry, err error) error {
	kind := filepath.Ext(path)
	if err != nil || kind != ".go" && kind != ".s" && kind != ".txtar" {
		return err
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text := string(data)
	switch {
	case filepath.Dir(path) == kernelFolder:
		text = strings.ReplaceAll(text, "@DOUBLES@", s.doubles)
	case kind == ".txtar":
		text = condition.ReplaceAllStringFunc(text, s.settle)
	case builds(s.system, path) && builds("linux", path):
		text = s.disguise(text)
	default:
		if builds(s.system, path) {
			// Without underscores, the name implies no system.
			stem, isTest := strings.CutSuffix(strings.TrimSuffix(filepath.Base(path), kind), "_test")
			name := strings.ReplaceAll(stem, "_", "-") + map[bool]string{true: "_test"}[isTest] + kind
			swapped := s.callDoubles(s.disguise(constraint.ReplaceAllString(text, "")))
			if err := os.WriteFile(filepath.Join(filepath.Dir(path), "swapped-"+name), []byte(swapped), 0o600); err != nil {
				return err
			}
		}
		// The file stays, as the manual may link to it.
		text = "//go:build ignore\n\n" + constraint.ReplaceAllString(text, "")
	}
	return os.WriteFile(path, []byte(text), 0o600)
}

func builds(system, path string) bool {
	context := build.Default
	context.GOOS = system
	matches, err := context.MatchFile(filepath.Split(path))
	if err != nil {
		log.Fatal(err)
	}
	return matches
}

// settle turns a script's condition on the system into one that has the same answer on Linux.
func (s swap) settle(text string) string {
	match := condition.FindStringSubmatch(text)
	if negated := match[1] == "!"; (match[2] == s.system) != negated {
		return "[linux]"
	}
	return "[!linux]"
}

// disguise changes the system's name, and the paths of Apple's programs and libraries.
func (s swap) disguise(text string) string {
	// The empty slice keeps the import in use.
	text = strings.ReplaceAll(text, "runtime."+"GOOS", fmt.Sprintf("(runtime.%s[:0] + %q)", "GOOS", s.system))
	if s.system != "darwin" {
		return text
	}
	return applesFile.ReplaceAllString(text, `"`+s.doubles+`/$1"`)
}

// callDoubles sends the calls that Linux lacks to the package kernel. Every line keeps its number.
func (s swap) callDoubles(text string) string {
	uses := s.doubled.FindAllStringSubmatch(text, -1)
	if uses == nil {
		return text
	}
	text = s.doubled.ReplaceAllString(text, "doubled.$2")
	for _, use := range uses {
		text += "\nvar _ " + use[1] + ".Errno" // It keeps the import in use.
	}
	return packageClause.ReplaceAllString(text, `$0; import doubled "github.com/sandwitness/sandwitness/`+kernelFolder+`"`) + "\n"
}
