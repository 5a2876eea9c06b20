package released

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// Flags are parsed before --help is answered, so nothing else is run.
func TestGoldenFlags(t *testing.T) {
	eachRelease(t, func(t *testing.T, r release) {
		for _, line := range r.lines(t, "flags.txt") {
			name, flags, _ := strings.Cut(line, ":")
			command := strings.Fields(name)
			usage := regexp.MustCompile(`(?i)usage:\s+` + strings.Join(command, "[ -]") + `\s`)
			accepts := func(flags ...string) {
				got := r.run(t, command[0], slices.Concat(command[1:], flags, []string{"--help"})...)
				if got.status != 0 || !usage.MatchString(got.stdout) {
					t.Errorf("%s %v: status %d, and no help for it: %s", name, flags, got.status, got.stderr)
				}
			}
			var valued []string
			for _, flag := range strings.Fields(flags) {
				if strings.Contains(flag, "=") || flag[1] != '-' && len(flag) > 2 {
					valued = append(valued, flag)
				} else {
					// Alone, so that if it came to need a value it would swallow --help.
					accepts(flag)
				}
			}
			accepts(valued...)
		}
	})
}
