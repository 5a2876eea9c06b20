package main

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// specimen returns one whose steps read a file that is denied and one that is allowed, by turns.
func specimen(steps int) string {
	const head = `policy:
  source: (version 1) (allow default) (deny file-read* (literal (string-append (param "WORK") "/secret")))
fixtures:
  files: {"${WORK}/open": x, "${WORK}/secret": x}
probe_plan:
`
	lines := []string{`  - {open_read: "${WORK}/secret", expect: deny}`, `  - {open_read: "${WORK}/open", expect: allow}`}
	var text strings.Builder
	text.WriteString(head)
	for i := range steps {
		text.WriteString(lines[i%2] + "\n")
	}
	return text.String()
}

// suite is the job of testing a folder of specimens.
func (w *workspace) suite(specimens, steps int) job {
	dir := fmt.Sprintf("%s/suite-%d-%d", w.home, specimens, steps)
	return job{
		name: "a suite", dir: w.project, argv: []string{"sandwitness", "test", dir},
		setUp: func() (err error) {
			for i := range specimens {
				err = errors.Join(err, write(fmt.Sprintf("%s/%05d.yaml", dir, i), specimen(steps)))
			}
			return err
		},
		check: matches(fmt.Sprintf(`\b%d passed`, specimens)),
	}
}

// coldRun is the job of running one specimen of one step.
func (w *workspace) coldRun() job {
	path := w.home + "/one-step.yaml"
	return job{
		name: "a cold run", dir: w.project, argv: []string{"sandwitness", "run", path},
		setUp: func() error { return write(path, specimen(1)) },
		check: matches(`"verdict":\s*"deny"`),
	}
}

func matches(pattern string) func(string) error {
	want := regexp.MustCompile(pattern)
	return func(output string) error {
		if !want.MatchString(output) {
			return fmt.Errorf("its output lacks %#q, and ends with %q", pattern, output[max(0, len(output)-200):])
		}
		return nil
	}
}
