package lint

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// A Place is where a policy will be enforced, which decides what its paths lead to.
type Place struct {
	// OS is the system that the policy is for.
	OS     string
	Lookup policy.PathLookup
	// Dir is where a relative path was meant to start.
	Dir string
	// Variables hold what the writer of ~ or $NAME had in mind: HOME, TMPDIR and the parameters.
	Variables map[string]string
}

const (
	// dataVolume is where macOS mounts what it shows under /.
	dataVolume = "/System/Volumes/Data"
	// invisibles are the no-break space and the spaces of no width.
	invisibles = "\u00a0\u200b\ufeff"
	// anyText stands in a mended path for a placeholder whose value is not known. No path has this byte.
	anyText = "\x00"
)

// A flaw is why a filter does not match the paths that it names.
type flaw struct {
	code, why string
	// meant is the filter that was plainly meant. It is nil for a marker in a template, which may become anything.
	meant policy.Filter
	hint  string
	// isAlias is set if the path does lead to the file, and only is not the kernel's name for it.
	isAlias bool
	// isGuess is set if meant only stands for a file that may be anywhere, and so is not for a hint.
	isGuess bool
}

// A speller finds flaws. sandwitness-exec runs it at each start, so a path without a flaw
// costs only the lookups of its directories, and compiles no regular expression.
type speller struct {
	Place
	compiled map[string]*regexp.Regexp
}

func newSpeller(place Place) *speller {
	place.Lookup = remembered(place.Lookup)
	return &speller{place, map[string]*regexp.Regexp{}}
}

func (s *speller) regexp(pattern string) *regexp.Regexp {
	if s.compiled[pattern] == nil {
		s.compiled[pattern] = regexp.MustCompile(pattern)
	}
	return s.compiled[pattern]
}

// textFlaw examines a literal, a subpath or a prefix. With followLast, a link at its end was meant to be followed.
func (s *speller) textFlaw(text policy.Text, followLast bool) *flaw {
	if pattern, isPattern := s.asPattern(text); isPattern {
		f := &flaw{code: regexInLiteral, why: "is compared letter for letter, not as a pattern"}
		if mended, inner := s.mendRegex(pattern, followLast); inner != nil && inner.code == placeholder && mended == "" {
			return inner
		} else if inner != nil {
			pattern = mended
		}
		f.meanRegex(pattern)
		f.hint += ", or subpath for all that is in a directory"
		return f
	}
	mended, f := s.mend(text.Value, text.Match, followLast)
	switch {
	case f == nil || mended == "":
	case strings.Contains(mended, anyText):
		f.meanRegex("^" + quote(mended) + ending(text.Match))
	default:
		text.Value = mended
		f.meant, f.hint = text, cmp.Or(f.hint, "write "+string(syntax.String(mended)))
	}
	return f
}

// mend returns a path as the kernel would give it, and the first of its flaws. The path is
// empty if there is no telling what was meant.
func (s *speller) mend(name string, match policy.Match, followLast bool) (string, *flaw) {
	if name == "" {
		return "", nil
	}
	var wrapped *flaw
	if bare := unwrap(name); bare != name {
		name, wrapped = bare, &flaw{code: relativePath, why: "starts with a quote or a URL's scheme, as no path does"}
	}
	name, f := s.expand(name)
	f = cmp.Or(f, wrapped)
	// On Linux, @ starts the name of an abstract socket.
	if name == "" || name[0] == '@' {
		return "", f
	}
	if existing, rest := s.cutExisting(name, hasStrayCharacter); rest != "" {
		name = existing + strings.TrimSpace(strings.NewReplacer("\u00a0", " ", "\u200b", "", "\ufeff", "", `\ `, " ").Replace(rest))
		if f == nil && path.IsAbs(name) {
			f = &flaw{code: unnormalised, why: "holds an invisible character or a stray one, as pasted text may"}
		}
	}
	if !path.IsAbs(name) && !strings.HasPrefix(name, anyText) {
		var relative *flaw
		name, relative = s.absolute(name)
		if f == nil || relative.isGuess {
			f = relative
		}
	}
	if known, rest, isVague := strings.Cut(name, anyText); isVague {
		known, _ = s.physical(known, policy.Prefix, false)
		return known + anyText + rest, f
	}
	name, alias := s.physical(name, match, followLast)
	return name, cmp.Or(f, alias)
}

func hasStrayCharacter(name string) bool {
	return strings.ContainsAny(name, invisibles) || strings.Contains(name, `\ `) || strings.TrimSpace(name) != name
}

// cutExisting splits a suspicious path after the files that exist, whose names are right however odd.
// The rest is empty unless it is suspicious by itself.
func (s *speller) cutExisting(name string, suspicious func(string) bool) (existing, rest string) {
	if !suspicious(name) {
		return name, ""
	}
	end := len(name)
	for end > 0 && !policy.Resolve(name[:end], false, s.Lookup).Exists {
		end = strings.LastIndexByte(name[:end], '/')
	}
	if end = max(end, 0); !suspicious(name[end:]) {
		return name, ""
	}
	return name[:end], name[end:]
}

// The patterns of placeholders. Most must be a whole name between slashes.
const (
	// templateMarker is what a script replaces before it uses a profile, such as _HOME or __HOME_DIR__.
	templateMarker = `^_[A-Z_]+/|(^|/)__[A-Z_]+__(/|$)`
	variable       = `%%\w+%%|\$\{\w+\}|\$\(\w+\)|\{\{[^/]*\}\}|(^|/)(\$[A-Z_][A-Z0-9_]*|%[sA-Z_]+%?|@\w+@|<[\w -]+>)(/|$)|^\$\w+|^\{\w+\}`
)

func mayHoldPlaceholder(name string) bool {
	return strings.ContainsAny(name, "$%{<") || strings.Contains(name, "/__") || strings.Count(name, "@") > 1 || name != "" && (name[0] == '~' || name[0] == '_')
}

// expand replaces the placeholders in a path.
func (s *speller) expand(name string) (string, *flaw) {
	existing, rest := s.cutExisting(name, mayHoldPlaceholder)
	if rest == "" {
		return name, nil
	}
	f := &flaw{code: placeholder, why: "holds a placeholder, which nothing expands"}
	const useParameter = `build the path from a parameter, as in (string-append (param "HOME") "/x")`
	if s.regexp(templateMarker).MatchString(rest) {
		f.hint = useParameter
		return "", f
	}
	if first, _, _ := strings.Cut(rest, "/"); first == "~" {
		rest = "${HOME}" + rest[1:]
	} else if strings.HasPrefix(first, "~") {
		rest = anyText + "/" + rest[1:]
	}
	mended := existing + s.regexp(variable).ReplaceAllStringFunc(rest, func(found string) string {
		word := strings.Trim(found, "/")
		return strings.Replace(found, word, cmp.Or(s.valueOf(strings.Trim(word, "$%@<>{}(). ")), anyText), 1)
	})
	if mended == name {
		return name, nil
	}
	if strings.Contains(mended, anyText) {
		f.hint = useParameter
	}
	return mended, f
}

// valueOf returns a variable's value, or "" if it is not known.
func (s *speller) valueOf(name string) string {
	home := s.Variables["HOME"]
	usual := map[string]string{"HOME": home, "PWD": s.Dir, "CWD": s.Dir, "USER": home[strings.LastIndexByte(home, '/')+1:]}
	return cmp.Or(s.Variables[name], usual[strings.ToUpper(name)])
}

// physical returns the kernel's name for an absolute path, and a flaw if that is another.
func (s *speller) physical(written string, match policy.Match, followLast bool) (string, *flaw) {
	if !path.IsAbs(written) {
		return written, nil
	}
	lookup := s.Lookup
	if perProcess(path.Clean(written)) {
		lookup = func(string) (policy.Vnode, string, error) { return 0, "", nil }
	}
	// A prefix may end in part of a name, unless all of it names a link.
	name, partial := written, ""
	if match == policy.Prefix && (!followLast || policy.Resolve(name, false, lookup).Vnode != policy.Symlink) {
		name, partial = path.Split(written)
	}
	// The volume's own children are firmlinks, which are passed through like links.
	if strings.HasPrefix(name, dataVolume+"/") && (followLast || path.Dir(name) != dataVolume) {
		name = name[len(dataVolume):]
	}
	resolved := policy.Resolve(name, followLast, lookup)
	mended := resolved.Path
	if match == policy.Prefix && strings.HasSuffix(name, "/") {
		mended = strings.TrimSuffix(mended, "/") + "/" + partial
	}
	switch {
	case mended == written, match == policy.Subpath && mended != "/" && mended+"/" == written:
		return written, nil
	case len(resolved.Links) > 0:
		why := fmt.Sprintf("goes through the link %s, and the kernel checks where that leads", syntax.String(resolved.Links[0].Path))
		return mended, &flaw{code: symlinkedPath, why: why, isAlias: true}
	case match == policy.Literal && mended != "/" && mended+"/" == written:
		hint := fmt.Sprintf("write %s, in a subpath for all that is in it", syntax.String(mended))
		return mended, &flaw{code: unnormalised, why: "ends in a slash, as the kernel's paths never do", hint: hint, isAlias: true}
	}
	return mended, &flaw{code: unnormalised, why: "is not normalised as the kernel's paths are", isAlias: true}
}

// perProcess reports whether a path leads somewhere else for each process, so that
// where it leads for this one says nothing.
func perProcess(name string) bool {
	return slices.ContainsFunc([]string{"/proc/", "/dev/fd/", "/dev/std"}, func(start string) bool { return strings.HasPrefix(name+"/", start) })
}
