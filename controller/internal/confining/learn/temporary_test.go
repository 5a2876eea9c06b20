package learn

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestShapes(t *testing.T) {
	for name, want := range map[string]shape{
		"tmp.aB3dE6gH9j": "tmp.??????????", "tmpab_defgh": "tmp????????", "abcdefgh": "????????", "ccAb3dEf.s": "????????.s",
		"go-build123456789": "go-build#", "m.cpython-311.pyc.1402": "m.cpython-311.pyc.#", "app.4711": "app.#", "my_app-abcdef": "my_app-??????",
		"job_ab1defgh": "job_????????", "ccasd943.o": "????????.o", "x.abc123": "x.??????",
		"job-abcde123.txt": "job-????????.txt", "pid12345.log": "pid#.log", "x-123e4567-e89b-12d3-a456-426614174000": "x-#-#-#-#-#",
	} {
		if got := shapeOf(name, true); got != want || !got.pattern().MatchString(name) {
			t.Errorf("%s has the shape %s, want %s", name, got, want)
		}
	}
}

// TestOneRandomNameFindsTheNext draws names as the common libraries do. A few look like a word
// and a process id, so one in a thousand may miss.
func TestOneRandomNameFindsTheNext(t *testing.T) {
	const (
		pythons = "abcdefghijklmnopqrstuvwxyz0123456789_"
		libcs   = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
		draws   = 5000
	)
	project := t.TempDir()
	for template, alphabet := range map[string]string{
		"tmpXXXXXXXX": pythons, "job-XXXXXXXX.txt": pythons, "job_XXXXXXXX.txt": pythons, "out.XXXXXXXX": pythons,
		"tmp.XXXXXXXXXX": libcs, "out.XXXXXX": libcs, "out-XXXXXX.json": libcs,
	} {
		random := rand.New(rand.NewPCG(1, 2))
		draw := func() string {
			return strings.Map(func(r rune) rune {
				if r == 'X' {
					return rune(alphabet[random.IntN(len(alphabet))])
				}
				return r
			}, template)
		}
		var missed []string
		for range draws {
			if name := draw(); !(Places{}).temporaryShape(project + "/" + name).pattern().MatchString(draw()) {
				missed = append(missed, name)
			}
		}
		if len(missed) > draws/1000 {
			t.Errorf("%s: %d of %d names do not find the next, such as %q", template, len(missed), draws, missed[:5])
		}
	}
}
