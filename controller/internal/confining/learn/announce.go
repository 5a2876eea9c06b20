package learn

import (
	"fmt"
	"slices"
)

// announce notes each grant that is wider than a path. It returns a warning for
// each that also opens private files, which the caller puts in the policy.
func (f *folding) announce(verb string, grants []grant, needed func(string) bool) (warnings []string) {
	var wide []string
	for _, g := range grants {
		if !g.isWide() {
			continue
		}
		shown := f.shownGrant(g)
		wide = append(wide, shown)
		if g.shape != "" && slices.Contains(sharedTemporary, g.dir()) {
			f.run.note("names like %q may be other programs' too", shown)
		}
		if things, ok := map[string]string{"/dev/pts": "terminals", processes: "processes"}[g.path]; ok {
			warnings = append(warnings, fmt.Sprintf("%q also opens your other %s", shown, things))
			f.run.note("%s", warnings[len(warnings)-1])
		}
		if private := f.privateIn(g, needed); len(private) > 0 {
			warning := fmt.Sprintf("%q also opens private files that the run did not %s (%d)", shown, verb, len(private))
			example := private[max(0, slices.IndexFunc(private, func(file unusedFile) bool { return file.secret }))]
			f.run.note("%s, such as %q", warning, f.shown(example.path))
			warnings = append(warnings, warning)
		}
	}
	if wide != nil {
		f.run.note("the policy lets the program %s all of %q", verb, wide)
	}
	return warnings
}
