package scratch

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

func TestValuesStayTextInScripts(t *testing.T) {
	// In the expected output, @ stands for the value.
	scripts := map[string]string{
		`printf '[%s]' ${WORK}/a "${WORK}/b" '${WORK}/c'`:                "[@/a][@/b][@/c]",
		`printf '[%s]' "it's ${WORK}" 'a "${WORK}"' \'${WORK}`:           `[it's @][a "@"]['@]`,
		`printf '[%s]' "$(printf %s '${WORK}' ${WORK})" '${WORK}'`:       "[@@][@]",
		"# it's a comment, ${WORK}\nprintf '[%s]' ${WORK}":               "[@]",
		"cat <<END\n${WORK}\nEND":                                        "@\n",
		`a=1; WORK=2; printf '[%s]' ${a} $a ${b:-3} $${WORK} "\${WORK}"`: "[1][1][3][2][${WORK}]",
	}
	for _, shell := range []string{"sh", "bash"} {
		for _, value := range []string{"/plain", "/a b  *", `/it's "$(echo x)" ; \` + "`echo y`\n#"} {
			dir := &Dir{Variables: format.Variables{"WORK": value}}
			for script, want := range scripts {
				got, err := exec.Command(testenv.Program(t, shell), "-c", dir.Script(script)).CombinedOutput()
				if want = strings.ReplaceAll(want, "@", value); err != nil || string(got) != want {
					t.Errorf("%s -c %q printed %q (%v), not %q", shell, dir.Script(script), got, err, want)
				}
			}
		}
	}
}

func FuzzScript(f *testing.F) {
	f.Add(`"$(a '${WORK}')" # \`)
	dir := &Dir{Variables: format.Variables{"WORK": "a b"}}
	f.Fuzz(func(t *testing.T, script string) {
		if got := dir.Script(script); !strings.Contains(script, "${WORK}") && got != script {
			t.Errorf("%q became %q", script, got)
		}
	})
}
