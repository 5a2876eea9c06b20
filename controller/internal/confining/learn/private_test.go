package learn

import (
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/specimens/apps"
)

// TestMain seeds the property tests. The command line may still override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "60", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, options ...T) T { return rapid.SampledFrom(options).Draw(t, "pick") }

func must(t *rapid.T, err error) {
	if err != nil {
		t.Fatal(err)
	}
}

// A world is a home with files in it, and a run that used some of them.
type world struct {
	places Places
	run    *Run
	unused []string
}

func drawWorld(t *rapid.T, parent string) world {
	root, err := os.MkdirTemp(parent, "")
	must(t, err)
	w := world{places: Places{"HOME": root + "/home", "CWD": root + pick(t, "/home/project", "/home/project", "/home", ""), "TMPDIR": root + "/tmp"}, run: &Run{}}
	dirs := []string{"/home", "/home/project", "/home/project/src", "/home/project/src/deep", "/home/Documents", "/home/.cache", "/home/.cache/tool", "/data", "/tmp"}
	for _, dir := range dirs {
		must(t, os.Mkdir(root+dir, 0o700))
		must(t, os.Chmod(root+dir, pick[os.FileMode](t, 0o755, 0o755, 0o755, 0o700)))
		usual := pick[policy.Operation](t, "file-read-data", "file-read-data", "file-write-mode", "file-read-metadata")
		for _, base := range []string{"a", "b", "c", "d", pick(t, "e", "e", ".env", ".netrc", "tmp.Abcdef1234")} {
			name := root + dir + "/" + base
			must(t, os.WriteFile(name, nil, 0o600))
			must(t, os.Chmod(name, pick[os.FileMode](t, 0o644, 0o644, 0o644, 0o644, 0o600, 0o640)))
			if pick(t, true, true, false) {
				w.run.add(usual, policy.Subject{Path: name})
			} else {
				w.unused = append(w.unused, name)
			}
		}
		if pick(t, true, false, false) {
			w.run.add("file-write-create", policy.Subject{Path: root + dir + "/tmp.Zyxwvu9876"})
			w.run.add("file-read-data", policy.Subject{Path: root + dir + "/tmp.Zyxwvu9876"})
		}
	}
	return w
}

// isAnnounced reports whether a warning about private files names a grant that takes in a file.
func (w world) isAnnounced(name, warnings string) bool {
	spellings := []string{w.places.shown(path.Dir(name)+"/") + "tmp.??????????"}
	for _, dir := range pathsDownTo(path.Dir(name)) {
		spellings = append(spellings, w.places.shown(dir))
	}
	return slices.ContainsFunc(spellings, func(grant string) bool {
		return strings.Contains(warnings, fmt.Sprintf("%q also opens private files", grant))
	})
}

// The test's own directory is private, so every file in the world is.
func TestNoUnusedPrivateFileIsGrantedUnsaid(t *testing.T) {
	parent, granted := testenv.Dir(t), 0
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, parent)
		text, err := w.run.SBPL("p.sb", nil, w.places)
		must(t, err)
		model, err := compile("p.sb", string(text), w.places)
		must(t, err)
		for _, a := range w.run.accesses {
			if !a.isAllowedBy(model) {
				t.Fatalf("%s\nlacks %s", text, a)
			}
		}
		for _, name := range w.unused {
			if !(access{"file-read-data", policy.Subject{Path: name}}).isAllowedBy(model) && !(access{"file-write-data", policy.Subject{Path: name}}).isAllowedBy(model) {
				continue
			}
			granted++
			info, err := os.Stat(name)
			must(t, err)
			isSecret := info.Mode()&0o004 == 0 && !strings.HasPrefix(info.Name(), "tmp.") || strings.HasPrefix(info.Name(), ".")
			if isSecret || !w.isAnnounced(name, string(text)) || !w.isAnnounced(name, strings.Join(w.run.Notes, "\n")) {
				t.Fatalf("%s\ngrants %s (%v), with the notes %q", text, name, info.Mode(), w.run.Notes)
			}
		}
		for _, start := range []string{w.places["HOME"], path.Dir(w.places["HOME"]), "/"} {
			elsewhere, err := compile("p.sb", string(text), Places{"HOME": w.places["HOME"], "TMPDIR": w.places["TMPDIR"], "CWD": start})
			must(t, err)
			for _, name := range []string{"/letter", "/src/letter", "/.bashrc"} {
				for _, action := range []policy.Action{policy.Read, policy.Write} {
					if elsewhere.Judge(action, &policy.Subject{Path: w.places["HOME"] + name}).Verdict == policy.Allow {
						t.Fatalf("%s\nopens ~%s when started in %s", text, name, start)
					}
				}
			}
		}
	})
	if granted == 0 {
		t.Error("no unused file was ever granted, so no warning was checked")
	}
}

func TestNoUnusedPrivateFileIsUnveiledUnsaid(t *testing.T) {
	parent := testenv.Dir(t)
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, parent)
		text, err := w.run.Pledge("p.yaml", nil, w.places)
		must(t, err)
		spec, err := readPledge("p.yaml", text)
		must(t, err)
		letters := map[string]string{}
		for _, u := range spec.Unveil {
			letters[w.places.fromWritten(u.Name)] = u.Letters
			if strings.HasPrefix(u.Name, ".") && isDirectory(w.places.fromWritten(u.Name)) {
				t.Fatalf("%s\nunveils a directory that depends on where it is started", text)
			}
		}
		for _, name := range w.unused {
			nearest := ""
			for _, step := range pathsDownTo(name) {
				if given, ok := letters[step]; ok {
					nearest = given
				}
			}
			if nearest != "" && (!w.isAnnounced(name, string(text)) || !w.isAnnounced(name, strings.Join(w.run.Notes, "\n"))) {
				t.Fatalf("%s\nunveils %s, with the notes %q", text, name, w.run.Notes)
			}
		}
	})
}

func TestAMergeUndoesNoDenial(t *testing.T) {
	parent := testenv.Dir(t)
	rapid.Check(t, func(t *rapid.T) {
		w := drawWorld(t, parent)
		// The profile has its own meaning for a name that learn uses too.
		old := `(version 1) (deny default) (define (from-home name) (string-append (param "HOME") "/" name))` + "\n"
		for range 2 {
			old += fmt.Sprintf("(deny %s %s)\n", pick(t, "file*", "file-read*", "file-read-data", "file-write*", "file-write-data"),
				pick(t, `(subpath (from-home "project/src"))`, `(literal (from-home "project"))`, `(regex #"/later$")`, `(subpath (from-home "other"))`))
		}
		text, err := w.run.SBPL("p.sb", []byte(old), w.places)
		must(t, err)
		for _, start := range []string{w.places["CWD"], w.places["HOME"] + "/other"} {
			places := Places{"HOME": w.places["HOME"], "TMPDIR": w.places["TMPDIR"], "CWD": start}
			merged, err := compile("p.sb", string(text), places)
			must(t, err)
			limits, err := compile("p.sb", old+"(allow default)", places)
			must(t, err)
			for _, name := range []string{"/project", "/project/later", "/project/src/a", "/other/a", "/other/src/a", "/.cache/tool/later"} {
				for _, operation := range []policy.Operation{"file-read-data", "file-read-metadata", "file-write-data", "file-write-mode"} {
					if a := (access{operation, policy.Subject{Path: w.places["HOME"] + name}}); a.isAllowedBy(merged) && !a.isAllowedBy(limits) {
						t.Fatalf("%s\nhas %s when started in %s", text, a, start)
					}
				}
			}
		}
	})
}

func TestOpensEveryHost(t *testing.T) {
	for rules, want := range map[string]bool{
		`(allow network-outbound (remote tcp "*:65535"))`:                                 true,
		`(allow network*) (deny network* (remote tcp "*:1") (remote tcp "*:2"))`:          true,
		`(allow network-outbound (remote ip "*:53") (remote tcp "localhost:*"))`:          false,
		`(allow network* (remote tcp "*:80")) (deny network-outbound (remote ip "*:80"))`: false,
	} {
		model, err := compile("p.sb", "(version 1) (deny default) "+rules, nil)
		if err != nil || opensEveryHost(model) != want {
			t.Errorf("%s: want %v (%v)", rules, want, err)
		}
	}
}

// A learned profile's last rules come after its imports, so no part may take one of their names.
func TestTheGuardLeavesLearnedNamesAlone(t *testing.T) {
	learned, err := apps.Files.ReadFile("common/learned.sb")
	if err != nil {
		t.Fatal(err)
	}
	parts, _ := fs.Glob(apps.Files, "common/*.sb")
	for _, found := range regexp.MustCompile(`(?m)^\(define \(([^ )]+)`).FindAllSubmatch(learned, -1) {
		defines := regexp.MustCompile(`(?m)^\(define \(?` + regexp.QuoteMeta(string(found[1])) + `[\s)]`)
		for _, part := range parts {
			if text, _ := apps.Files.ReadFile(part); part != "common/learned.sb" && defines.Match(text) {
				t.Errorf("%s defines %s too", part, found[1])
			}
		}
	}
}
