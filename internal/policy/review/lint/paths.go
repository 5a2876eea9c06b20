package lint

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// dataVolume is where macOS mounts what it shows under /.
const dataVolume = "/System/Volumes/Data"

// invisibles are the no-break space and the spaces of no width.
const invisibles = "\u00a0\u200b\ufeff"

// A misspelling is a way to write a path that no file has.
type misspelling struct {
	code      string
	pattern   *regexp.Regexp
	why, hint string
}

func misspellings() []misspelling {
	return []misspelling{
		{
			placeholder, regexp.MustCompile(`^~|^_[A-Z_]+/|%%\w+%%|\$\{\w+\}|(^|/)\$[A-Z_]+(/|$)|\{\{.*\}\}|(^|/)(__[A-Z_]+__|%[sA-Z_]+%?|@\w+@|<[\w -]+>)(/|$)`),
			"holds a placeholder, which nothing expands", `build the path from a parameter, as in (string-append (param "HOME") "/x")`,
		},
		{
			regexInLiteral, regexp.MustCompile(`^\^|\[\^|\*|[.\])]\+|\\\.|\(.*\|.*\)|\$$`),
			"is compared letter for letter, not as a pattern", `use (regex #"^...$"), or subpath for all that is in a directory`,
		},
		{
			unnormalised, regexp.MustCompile("[" + invisibles + "]"),
			"holds an invisible character, as text from a web page may", "type the path again, with plain spaces",
		},
		{relativePath, regexp.MustCompile(`^[^/]`), "is relative, and the kernel checks absolute paths", "write the whole path, or pass its start as a parameter"},
	}
}

// A spelling is a path as some rule for an operation has it.
type spelling struct {
	op     policy.Operation
	grants bool
	path   string
}

func (l *linter) checkPaths() {
	written := map[spelling]bool{}
	for _, use := range l.paths {
		written[spelling{use.rule.Operation, use.grants(), strings.TrimSuffix(use.text.Value, "/")}] = true
	}
	table := misspellings()
	for _, use := range l.paths {
		if f, found := l.misspelt(use.text, table); found {
			l.flawed[use.rule.Pos] = true
			l.reportUselessPath(use, f)
		} else if f, twin, found := l.unphysical(use.rule, use.text); found {
			l.flawed[use.rule.Pos] = true
			twinIsWritten := written[spelling{use.rule.Operation, use.grants(), twin.Value}]
			// Other rules may give the path the verdict that this one would.
			holdsAnyway := !use.Negated && l.decide(use.rule.Operation, sample(twin)).Verdict == use.rule.Verdict
			if !twinIsWritten && !holdsAnyway {
				l.reportUselessPath(use, f)
			}
		}
	}
}

func (l *linter) reportUselessPath(use pathUse, f diag.Diagnostic) {
	if use.grants() {
		f.Message += ", so it grants nothing"
	} else {
		f.Message += ", so it protects nothing"
		f.Severity = diag.Error
	}
	l.report(use.rule, use.text.Value, f)
}

func (l *linter) misspelt(text policy.Text, table []misspelling) (diag.Diagnostic, bool) {
	if path.IsAbs(text.Value) && !strings.ContainsAny(text.Value, `${_%@<[*+\|`+invisibles) {
		return diag.Diagnostic{}, false // Most paths are spared the patterns.
	}
	for _, m := range table {
		if m.pattern.MatchString(text.Value) && !policy.Resolve(text.Value, false, l.lookup).Exists {
			return finding(m.code, string(syntax.String(text.Value))+" "+m.why, m.hint), true
		}
	}
	return diag.Diagnostic{}, false
}

// unphysical finds a path that the kernel knows by another name, its twin.
func (l *linter) unphysical(rule *policy.Rule, text policy.Text) (f diag.Diagnostic, twin policy.Text, found bool) {
	name, partial := text.Value, ""
	if text.Match == policy.Prefix {
		name, partial = path.Split(name)
	}
	if !path.IsAbs(name) || perProcess(name) {
		return f, twin, false
	}
	start := name
	// The volume's own children are firmlinks, which are passed through like links.
	passedThrough := path.Dir(name) == dataVolume && namesLinkItself(rule, text)
	if strings.HasPrefix(name, dataVolume+"/") && !passedThrough {
		start = name[len(dataVolume):]
	}
	resolved := policy.Resolve(start, !namesLinkItself(rule, text), l.lookup)
	if resolved.Path == name || resolved.Path+"/" == name {
		return f, twin, false
	}
	twin = text
	if twin.Value = resolved.Path; text.Match == policy.Prefix {
		twin.Value = strings.TrimSuffix(resolved.Path, "/") + "/" + partial
	}
	f = finding(unnormalised, string(syntax.String(text.Value))+" is not normalised as the kernel's paths are", "write "+string(syntax.String(twin.Value)))
	if len(resolved.Links) > 0 {
		f.Code = symlinkedPath
		f.Message = fmt.Sprintf("%s goes through the link %s, and the kernel checks where that leads", syntax.String(text.Value), syntax.String(resolved.Links[0].Path))
	}
	return f, twin, true
}

// perProcess reports whether a path leads somewhere else for each process, so that
// where it leads for this one says nothing.
func perProcess(name string) bool {
	return slices.ContainsFunc([]string{"/proc/", "/dev/fd/", "/dev/std"}, func(start string) bool { return strings.HasPrefix(name+"/", start) })
}

// namesLinkItself reports whether a rule has a use if its path ends at a link:
// passing through one needs its metadata, and replacing one is a write.
func namesLinkItself(rule *policy.Rule, text policy.Text) bool {
	if slices.Contains([]policy.Operation{"file-read-metadata", "file-test-existence", "file-write-unlink", "file-write-create"}, rule.Operation) {
		return true
	}
	return text.Match == policy.Literal && rule.Verdict == policy.Allow && (rule.Operation == "file-read*" || rule.Operation == "file*")
}
