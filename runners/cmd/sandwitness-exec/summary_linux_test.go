package main_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

func TestSummaryGivesOneRuleThatWorks(t *testing.T) {
	const hostile = "it's \"$(touch planted)\" \\ \x1b[2J\n\xff"
	for name, c := range map[string]struct{ deny, script string }{
		"a file":                     {``, `cat key.secret`},
		"a hostile name":             {``, `cat odd/*`},
		"files that a regex picks":   {``, `cat many/*`},
		"a folder":                   {``, `ls private && cat private/note`},
		"a new tree":                 {``, `mkdir private/a && echo x >private/a/b && chmod +x private/a/b && cat private/a/b`},
		"a temporary file":           {``, `f=$(mktemp private/XXXXXX) && mv $f private/note`},
		"a lock file in the home":    {`(deny file-write* (subpath (param "WORK")))`, `echo x >.tool.lock && mv .tool.lock .tool`},
		"a new file that is hidden":  {`(deny file-write* file-test-existence (regex #"/odd/"))`, `echo x >odd/new`},
		"a deny of single operation": {`(deny file-write-create file-write-data (regex #"/odd/"))`, `echo x >odd/new`},
		"a program":                  {`(deny process-exec (regex #"/private/"))`, `private/tool`},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorkspace(t)
			w.write("odd/"+hostile+".secret", "")
			w.write("private/tool", "#!/bin/sh\n")
			w.must(os.Chmod(w.path("private/tool"), 0o700))
			for i := range 9 {
				w.write(fmt.Sprintf("many/%d.secret", i), "")
			}
			w.write("profile.sb", brokered+c.deny)
			// The shell keeps a copy of stderr, as one that closes it for long gets no summary.
			summary := w.run(w.confined("sh", "-c", "exec 9>&2 2>/dev/null; "+c.script)...).stderr
			_, rule, _ := strings.Cut(summary, "to allow it, add ")
			rule, _, _ = strings.Cut(rule, "\n")
			if strings.Count(summary, "to allow it") != 1 || !strings.Contains(summary, "profile.sb:") || strings.ContainsAny(rule, "'\x1b") {
				t.Fatalf("%q", summary)
			}
			w.write("other.secret", "")
			w.write("profile.sb", brokered+c.deny+rule)
			if got := w.run(w.confined("sh", "-c", c.script+" && ! cat other.secret 2>/dev/null")...); got.status != 0 {
				t.Errorf("with %s: %+v", rule, got)
			}
		})
	}
}

func TestSummaryNeedsFailureAndDenial(t *testing.T) {
	w := newWorkspace(t)
	for script, status := range map[string]int{"cat key.secret 2>/dev/null; true": 0, "exit 3": 3} {
		if got := w.run(w.confined("sh", "-c", script)...); got != (outcome{status: status}) {
			t.Errorf("%s: %+v", script, got)
		}
	}
}

func TestSummaryCountsProbesThatTheLogKeeps(t *testing.T) {
	w := newWorkspace(t)
	w.write("profile.sb", brokered+`(deny file-read* (literal "/proc/version"))`)
	summary := w.run(w.confined("--log", "log", "sh", "-c", "cd /proc; read x 2>/dev/null <version")...).stderr
	log, err := os.ReadFile(w.path("log"))
	w.must(err)
	if !strings.Contains(summary, "nothing was denied but a routine probe") || !strings.Contains(string(log), "/proc/version") {
		t.Errorf("the summary is %q, and the log %s", summary, log)
	}
}

func TestSummaryIsShortAndPlain(t *testing.T) {
	w := newWorkspace(t)
	args := w.confined("sh", "-c", `cat "$@" 2>/dev/null`, "sh")
	for i := range 20 {
		name := fmt.Sprintf("\x1b[2J\n%d.secret", i)
		w.write(name, "hidden")
		args = append(args, name)
	}
	summary := w.run(args...).stderr
	if !strings.Contains(summary, "after 20 denials") || !strings.Contains(summary, "19.secret") ||
		strings.Count(summary, "\n") != 1+5*3+1 || strings.Contains(summary, "\x1b") {
		t.Errorf("%q", summary)
	}
}
