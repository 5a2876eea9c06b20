package main_test

import (
	"flag"
	"fmt"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

var children = flag.Int("children", 200, "background jobs in the shell loop; the whole test has 1,500")

// A shell's handler for SIGCHLD lacks SA_RESTART. If a child's end could interrupt a
// trapped stat, the file would seem not to exist, and `[ -e db ] || : >db` would empty it.
const shellLoop = `m=0;i=0;while [ $i -lt %d ];do /bin/true & j=0;while [ $j -lt 20 ];do [ -e public ]||m=$((m+1));j=$((j+1));done;` +
	`i=$((i+1));done;wait;echo $m`

func TestAShellNeverMissesAFile(t *testing.T) {
	policies := map[string][]string{
		"sbpl":   {"-p", permissive + `(deny file-read* (regex #"/never$"))`},
		"pledge": {"--promises", "stdio rpath proc exec", "--unveil", "rx:/"},
		"learn":  {"-p", permissive, "--record", "record"},
	}
	for name, shell := range map[string][]string{"dash": {"dash"}, "busybox": {"busybox", "sh"}} {
		for kind, policy := range policies {
			t.Run(name+"/"+kind, func(t *testing.T) {
				w, count := newWorkspace(t), *children
				if testing.Short() {
					count = 20
				}
				command := append(append([]string{w.tool}, policy...), testenv.Program(t, shell[0]))
				if got := w.run(append(append(command, shell[1:]...), "-c", fmt.Sprintf(shellLoop, count))...); got != (outcome{stdout: "0\n"}) {
					t.Errorf("got %+v", got)
				}
			})
		}
	}
}
