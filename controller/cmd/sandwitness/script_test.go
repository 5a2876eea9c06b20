package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == fakeRunner {
		serveFake()
		return
	}
	os.Exit(m.Run())
}

// TestScripts runs each file in testdata against the built binaries.
func TestScripts(t *testing.T) {
	bin := testenv.Bin(t)
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("BIN", bin)
			env.Setenv("PATH", bin+string(os.PathListSeparator)+env.Getenv("PATH"))
			env.Setenv("HOME", filepath.Join(env.WorkDir, "home"))
			env.Setenv("ROOT", testenv.Root())
			env.Setenv("DOUBLES", testenv.Doubles())
			env.Setenv("CORPUS", os.Getenv("SANDWITNESS_CORPUS"))
			return os.MkdirAll(env.Getenv("HOME"), 0o700)
		},
		Condition: func(name string) (bool, error) {
			if slices.Contains([]string{"bwrap", "curl", "git", "iconv", "npm", "python3"}, name) {
				_, err := exec.LookPath(name)
				if err != nil && !testenv.MaySkip() {
					return false, err
				}
				return err == nil, nil
			}
			if name == "doubles" {
				return testenv.Doubles() != "", nil
			}
			if name != "corpus" {
				return false, fmt.Errorf("unknown condition %q", name)
			}
			dir := os.Getenv("SANDWITNESS_CORPUS")
			if dir == "" && !testenv.MaySkip() {
				return false, errors.New("SANDWITNESS_CORPUS is not set, and CI may not skip")
			}
			return dir != "" && dir != "none", nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"json":       cmdJSON,
			"empty":      cmdEmpty,
			"repeat":     cmdRepeat,
			"fakerunner": cmdFakeRunner,
			"lineage":    cmdLineage,
			"sigkill":    cmdSigkill,
			"gone":       cmdGone,
		},
	})
}

// cmdJSON asserts on the envelope that the last command printed.
//
//	json PATH VALUE       the value is VALUE: a bare string, or else compact JSON
//	json PATH ~ REGEXP    it matches
//	json PATH => NAME     store it in $NAME
//
// PATH is dotted. "run." stands for "data.runner_result.", "steps." for its
// steps, and "*" gathers from each element of a list. A path that is absent
// always fails, so "null" proves an explicit null.
func cmdJSON(ts *testscript.TestScript, negated bool, args []string) {
	if len(args) < 2 || len(args) > 3 {
		ts.Fatalf("usage: json PATH [~ | =>] VALUE")
	}
	decoder := json.NewDecoder(strings.NewReader(ts.ReadFile("stdout")))
	decoder.UseNumber()
	var document any
	ts.Check(decoder.Decode(&document))
	if decoder.More() {
		ts.Fatalf("stdout holds more than one JSON value")
	}
	path := args[0]
	if strings.HasPrefix(path, "steps") {
		path = "run." + path
	}
	if rest, ok := strings.CutPrefix(path, "run."); ok {
		path = "data.runner_result." + rest
	}
	got := descend(ts, document, strings.Split(path, "."))

	want := args[len(args)-1]
	matches := got == want
	switch {
	case len(args) == 3 && args[1] == "=>":
		ts.Setenv(want, got)
		return
	case len(args) == 3:
		matches = regexp.MustCompile(want).MatchString(got)
	}
	if matches == negated {
		ts.Fatalf("%s is %s", path, got)
	}
}

func descend(ts *testscript.TestScript, value any, path []string) string {
	if len(path) == 0 {
		if text, ok := value.(string); ok {
			return text
		}
		encoded, err := json.Marshal(value)
		ts.Check(err)
		return string(encoded)
	}
	switch value := value.(type) {
	case map[string]any:
		if child, ok := value[path[0]]; ok {
			return descend(ts, child, path[1:])
		}
	case []any:
		if path[0] == "*" {
			var gathered []string
			for _, element := range value {
				gathered = append(gathered, descend(ts, element, path[1:]))
			}
			return strings.Join(gathered, ",")
		}
		if i, err := strconv.Atoi(path[0]); err == nil && i < len(value) {
			return descend(ts, value[i], path[1:])
		}
	}
	ts.Fatalf("the envelope has nothing at %q", strings.Join(path, "."))
	return ""
}

// cmdEmpty asserts that each directory holds nothing, or soon does.
func cmdEmpty(ts *testscript.TestScript, _ bool, dirs []string) {
	for _, dir := range dirs {
		eventually(ts, dir+" is not empty", func() bool {
			entries, err := os.ReadDir(ts.MkAbs(dir))
			ts.Check(err)
			return len(entries) == 0
		})
	}
}

// cmdRepeat is "repeat FILE WORD N": it replaces WORD in FILE by N copies of it.
func cmdRepeat(ts *testscript.TestScript, _ bool, args []string) {
	n, err := strconv.Atoi(args[2])
	ts.Check(err)
	grown := strings.Replace(ts.ReadFile(args[0]), args[1], strings.Repeat(args[1], n), 1)
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(grown), 0o600))
}
