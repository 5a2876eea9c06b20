package format

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A slip is a name in a path that was plainly meant as something else.
type slip struct {
	name *regexp.Regexp
	// atStart is set if it is a slip only as the first name of a relative path.
	atStart      bool
	reason, hint string
}

var slips = sync.OnceValue(func() []slip {
	const (
		variable  = "has a variable that nothing has expanded"
		useBraces = "write its value out, or use ${HOME} or ${WORK} in a specimen"
	)
	return []slip{
		{regexp.MustCompile(`^~`), true, "starts with ~, which only a shell expands", "write the home directory out, or as ${HOME} in a specimen"},
		{regexp.MustCompile(`^\$[\w({]`), true, variable, useBraces},
		{regexp.MustCompile(`^\$[A-Z_]{2,}$`), false, variable, useBraces},
		{regexp.MustCompile(`:(\d+|\*)$|^[a-z]+:$`), true, "is an address", "use a kind such as remote_tcp, or an action such as tcp_connect"},
		{regexp.MustCompile(`[*?]`), false, "has a wildcard, which only a shell expands", "name one file"},
		{regexp.MustCompile(`^\s|\s$`), false, "has a name that starts or ends with white space", "take the space out"},
	}
})

// CheckPath refuses the path of a question or an attempt with a [*VacuousError] if it is plainly a
// slip, as it would be denied for being nowhere. An odd name is no slip if a file has it, if a rule
// spells it out, or if it comes after "./".
func (p *Policy) CheckPath(target string) error {
	names := strings.Split(target, "/")
	for i, name := range names {
		if i > 0 && names[i-1] == "." {
			continue
		}
		found := slices.IndexFunc(slips(), func(s slip) bool { return (i == 0 || !s.atStart) && s.name.MatchString(name) })
		if found < 0 {
			continue
		}
		if file := p.Resolve(strings.Join(names[:i+1], "/"), false); file.Exists || p.spellsOut(file.Path) {
			continue
		}
		asWritten := strings.Join(slices.Insert(names, i, "."), "/")
		return &VacuousError{
			Reason: fmt.Sprintf("the path %q %s", target, slips()[found].reason),
			Hint:   fmt.Sprintf("%s; for a file that is really called %q, write %q", slips()[found].hint, name, asWritten),
		}
	}
	return nil
}

// spellsOut reports whether a rule names a path, or one that starts with it.
func (p *Policy) spellsOut(path string) bool {
	if p.Model == nil {
		return false
	}
	for _, rule := range p.Model.Rules() {
		for _, leaf := range policy.Leaves(rule.Filter) {
			if key, start := policy.KeyAndStart(leaf.Filter); key == policy.PathKey && strings.HasPrefix(start, path) {
				return true
			}
		}
	}
	return false
}
