package apps

import (
	"strings"
	"testing"
)

func TestWhichPathsFitAnInterpreterLine(t *testing.T) {
	for path, want := range map[string]string{
		"/usr/local/bin/w":             "darwin linux openbsd",
		"/my tools/w":                  "linux openbsd",
		"/c#/w":                        "linux openbsd",
		"/a=b/w":                       "",
		"/a\nb/w":                      "",
		"/" + strings.Repeat("x", 150): "darwin linux",
		"/" + strings.Repeat("x", 250): "darwin",
	} {
		for _, system := range []string{"darwin", "linux", "openbsd"} {
			if err := fitsInterpreterLine(path, system); (err == nil) != strings.Contains(want, system) {
				t.Errorf("%q on %s: %v", path, system, err)
			}
		}
	}
}
