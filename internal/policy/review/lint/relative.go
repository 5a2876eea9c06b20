package lint

import (
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

const useAddress = `a rule cannot name a host: write a port, as in (remote tcp "*:443"), or the whole path of a unix socket`

// programDirs are where a program that is named without a directory usually is.
const programDirs = "/usr/local/bin /opt/homebrew/bin /usr/bin /bin /usr/sbin /sbin"

// unwrap takes a path out of quotes or a file URL.
func unwrap(name string) string {
	const quotes = "'\"`‘’“”"
	if bare := strings.Trim(name, quotes); bare != "" && !strings.HasPrefix(name, bare) && !strings.HasSuffix(name, bare) {
		name = bare
	}
	for _, scheme := range []string{"file://localhost/", "file:///", "file:/"} {
		if rest, found := strings.CutPrefix(name, scheme); found {
			return "/" + strings.TrimLeft(rest, "/")
		}
	}
	return name
}

// absolute returns what a relative path was most likely meant to be.
func (s *speller) absolute(name string) (string, *flaw) {
	f := &flaw{code: relativePath, why: "is relative, and the kernel checks absolute paths"}
	first, _, _ := strings.Cut(name, "/")
	here, home := strings.TrimSuffix(s.Dir, "/")+"/", s.valueOf("HOME")+"/"
	value := s.valueOf(first)
	switch {
	case first == "." || first == ".." || s.exists(here+first):
	case path.IsAbs(value) && first == strings.ToUpper(first):
		return strings.TrimSuffix(value, "/") + name[len(first):], f
	case first != name && s.exists("/"+first):
		return "/" + name, f
	case home != "/" && s.exists(home+first):
		return home + name, f
	case !strings.HasPrefix(name, "."): // A project may yet get a file such as .env.
		f.hint, f.isGuess = "write the whole path, starting with /", true
	}
	return here + name, f
}

func (s *speller) exists(name string) bool { return policy.Resolve(name, false, s.Lookup).Exists }

// suitToRule corrects a flaw's hint where the mended path would be of no more use to the rule.
func (s *speller) suitToRule(f *flaw, rule *policy.Rule, leaf policy.Leaf) {
	name := argument(leaf.Filter)
	text, isText := pathOf(leaf)
	meant, _ := f.meant.(policy.Text)
	isBareName := !strings.Contains(name, "/") && !strings.HasPrefix(name, ".")
	switch op := string(rule.Operation); {
	case isText && strings.HasPrefix(op, "process") && f.code == relativePath && isBareName && !s.exists(s.Dir+"/"+name):
		f.hint = "write the program's whole path, with no link in it"
		for dir := range strings.FieldsSeq(programDirs) {
			if program := policy.Resolve(dir+"/"+name, true, s.Lookup); program.Exists {
				text.Value = program.Path
				f.meant, f.hint = text, "write "+string(syntax.String(program.Path))
				break
			}
		}
	case f.isGuess && strings.HasPrefix(op, "network"):
		f.hint = useAddress
	case isText && meant.Match == policy.Literal && meant.Value != "" && protects(rule, leaf) && contentsOperation(rule) != "":
		if policy.Resolve(meant.Value, false, s.Lookup).Vnode == policy.Directory {
			f.hint = useSubpath(meant.Value)
		}
	}
}
