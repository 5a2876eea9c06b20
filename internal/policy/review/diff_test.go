package review_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

func compile(tb testing.TB, system, text string) *policy.Policy {
	tb.Helper()
	profile, err := sbpl.Compile([]sbpl.Source{{Name: "p", Text: []byte("(version 1)\n" + text)}}, sbpl.Options{OS: system})
	if err != nil {
		tb.Fatalf("%v in:\n%s", err, text)
	}
	return profile.Policy
}

type generator struct{ *rand.Rand }

func (g generator) pick(options ...string) string { return options[g.IntN(len(options))] }

func (g generator) path() string {
	path := ""
	for range 1 + g.IntN(3) {
		path += "/" + g.pick("a", "b", "ab", "A", ".env", "a.env")
	}
	return path
}

func (g generator) filter(depth int) string {
	switch n := g.IntN(6 + 3*min(depth, 1)); n {
	case 0, 1:
		return fmt.Sprintf("(subpath %q)", g.path())
	case 2:
		return fmt.Sprintf("(%s %q)", g.pick("literal", "prefix"), g.path())
	case 3, 4:
		return `(regex #"` + g.pick(`\.env$`, `^/a(/|$)`, `/b/`, `^/[^/]+$`, `^/a.*b$`, `[A-Z]`) + `")`
	case 5:
		return "(vnode-type " + g.pick("DIRECTORY", "REGULAR-FILE") + ")"
	case 6:
		return "(require-not " + g.filter(depth-1) + ")"
	default:
		return "(" + g.pick("require-all", "require-any") + " " + g.filter(depth-1) + " " + g.filter(depth-1) + ")"
	}
}

func (g generator) rule() string {
	verdict := g.pick("allow", "deny")
	switch g.IntN(10) {
	case 0:
		return fmt.Sprintf("(%s %s)", verdict, g.pick("default", "file*", "network*", "file-read-data"))
	case 1:
		return fmt.Sprintf(`(%s network-outbound (remote %s "%s:%s"))`, verdict, g.pick("ip", "tcp", "udp4"), g.pick("*", "localhost"), g.pick("*", "80", "443"))
	case 2:
		return fmt.Sprintf(`(%s mach-lookup (%s %q))`, verdict, g.pick("global-name", "global-name-prefix"), g.pick("a", "a.b", "b"))
	}
	return fmt.Sprintf("(%s %s %s)", verdict, g.pick("file*", "file-read*", "file-read-data", "file-write*", "network-outbound"), g.filter(2))
}

func (g generator) request(t *testing.T) (policy.Operation, policy.Subject) {
	op := policy.Operation(g.pick("file-read-data", "file-read-metadata", "file-write-data", "network-outbound", "mach-lookup"))
	kind, value := "path", g.path()+g.pick("", "", "b", "/x")
	if op == "mach-lookup" {
		kind, value = "global_name", g.pick("a", "a.b", "a.bc", "b", "c")
	} else if op == "network-outbound" && g.IntN(2) == 0 {
		kind, value = g.pick("remote_tcp", "remote_udp"), g.pick("127.0.0.1", "[::1]", "198.51.100.7")+g.pick(":80", ":443", ":9")
	}
	subject, _, err := policy.ParseSubject(op, kind, value)
	if err != nil {
		t.Fatal(err)
	}
	if subject.Path != "" && subject.Socket == nil {
		subject.Vnode = []policy.Vnode{policy.RegularFile, policy.Directory, policy.FIFO}[g.IntN(3)]
	}
	return op, subject
}

// Each example is right, and each request whose verdict changed is in a region that is listed
// with the very rules that decided it. So equal policies agree on all 10,000.
func TestDifferencesAreSoundAndComplete(t *testing.T) {
	equal, differing := 0, 0
	for seed := range uint64(150) {
		g := generator{rand.New(rand.NewPCG(seed, 1))}
		rules := []string{g.pick("(allow default)", "(deny default)")}
		for range 1 + g.IntN(7) {
			rules = append(rules, g.rule())
		}
		edited, i, j := slices.Clone(rules), g.IntN(len(rules)), g.IntN(len(rules))
		switch g.IntN(3) {
		case 0:
			edited[i], edited[j] = edited[j], edited[i]
		case 1:
			edited[i] = g.rule()
		default:
			edited = slices.Insert(edited, i, g.rule())
		}
		system := g.pick("linux", "macos")
		before, after := compile(t, system, strings.Join(rules, "\n")), compile(t, system, strings.Join(edited, "\n"))
		d := review.Profiles(before, after)
		if len(d.Doubts) > 0 {
			t.Fatalf("seed %d: not exact: %v", seed, d.Doubts)
		}
		regions := map[string]*policy.Policy{}
		for _, c := range d.Changes {
			op := policy.Operation(c.Operation)
			from, to := before.Explain(op, &c.Example), after.Explain(op, &c.Example)
			asListed := from.Verdict == c.From.Verdict && to.Verdict == c.To.Verdict
			inDoubt := len(c.Conditions) > 0 && (from.Verdict == policy.Unknown || to.Verdict == policy.Unknown)
			if !asListed && !inDoubt || c.From.Verdict == c.To.Verdict {
				t.Fatalf("seed %d: %s %+v is %v and then %v", seed, op, c.Region, from.Verdict, to.Verdict)
			}
			if regions[c.Filter] == nil {
				regions[c.Filter] = compile(t, system, "(allow default "+c.Filter+")")
			}
		}
		requests := 2000
		if differing++; len(d.Changes) == 0 {
			equal, differing, requests = equal+1, differing-1, 10_000
		}
		for range requests {
			op, subject := g.request(t)
			from, to := before.Decide(op, &subject), after.Decide(op, &subject)
			reports := func(c review.Change) bool {
				if c.Operation != string(op) || regions[c.Filter].Decide(op, &subject).Verdict == policy.Deny {
					return false
				}
				if from.Verdict == policy.Unknown || to.Verdict == policy.Unknown {
					return c.Widens() == review.Change{From: from, To: to}.Widens()
				}
				return written(c.From.Rule) == written(from.Rule) && written(c.To.Rule) == written(to.Rule)
			}
			if from.Verdict != to.Verdict && !slices.ContainsFunc(d.Changes, reports) {
				t.Fatalf("seed %d: %s %+v went from %v to %v, unreported\n%q\n%q", seed, op, subject, from.Verdict, to.Verdict, rules, edited)
			}
		}
	}
	if equal < 20 || differing < 20 {
		t.Errorf("%d pairs were equal and %d differed: too few of one", equal, differing)
	}
}

// written is nil for a built-in rule, of which there are copies.
func written(rule *policy.Rule) *policy.Rule {
	if rule.Pos.Line == 0 {
		return nil
	}
	return rule
}

func TestRefactoringIsNoDifference(t *testing.T) {
	for _, pair := range [][2]string{
		{`(allow file-read* (subpath "/a"))`, `(allow file-read-data file-read-metadata file-read-xattr (regex #"^/a(/|$)"))`},
		{`(allow file-write* (subpath "/a") (subpath "/a/b"))`, `(allow file-write* (literal "/a") (prefix "/a/"))`},
		{`(allow file* (subpath "/a")) (deny file* (subpath "/a/s"))`, `(allow file* (require-all (subpath "/a") (require-not (subpath "/a/s"))))`},
		{`(allow network-outbound (remote ip "*:80"))`, `(allow network-outbound (remote tcp "*:80") (remote udp "*:80"))`},
		{`(allow file-read* (file-mode 4) (literal "/a"))`, `(allow file-read* (file-mode 4) (literal "/a")) (deny file-read* (literal "/a/../b"))`},
	} {
		if d := review.Profiles(compile(t, "linux", pair[0]), compile(t, "linux", pair[1])); len(d.Changes)+len(d.Doubts) > 0 {
			t.Errorf("%s against %s: %+v", pair[0], pair[1], d)
		}
	}
}

func TestNamesOnFilesAndSocketsAreCompared(t *testing.T) {
	for _, c := range []struct{ before, after, path, name string }{
		{``, `(allow network-outbound (control-name "com.apple.netsrc"))`, "", "com.apple.netsrc"},
		{
			`(allow file-issue-extension (require-all (extension-class "read") (literal "/a")))`,
			`(allow file-issue-extension (require-all (extension-class "read" "write") (literal "/a")))`, "/a", "write",
		},
	} {
		d := review.Profiles(compile(t, "macos", c.before), compile(t, "macos", c.after))
		if len(d.Changes) != 1 || d.Changes[0].Example.Path != c.path || d.Changes[0].Example.Name != c.name || !d.Changes[0].Widens() {
			t.Errorf("%s against %s: %+v", c.before, c.after, d)
		}
	}
}

// blowUp has an automaton of 2^40 states.
func blowUp(letter string) string {
	return `(allow file-read* (regex #"` + letter + strings.Repeat(".", 40) + `$"))`
}

func TestDoubtsAreLabelled(t *testing.T) {
	for want, pair := range map[string][2]string{
		"too intricate":  {blowUp("a"), blowUp("b")},
		"message filter": {`(allow iokit-open (apply-message-filter (deny iokit-external-method)))`, `(allow iokit-open (apply-message-filter (allow iokit-external-method)))`},
		"leave the":      {`(allow process-exec)`, `(allow process-exec (with no-sandbox))`},
	} {
		if d := review.Profiles(compile(t, "linux", pair[0]), compile(t, "linux", pair[1])); !strings.Contains(strings.Join(d.Doubts, "\n"), want) {
			t.Errorf("the doubts are %q, want %q among them", d.Doubts, want)
		}
	}
}

func BenchmarkBlowUp(b *testing.B) {
	for b.Loop() {
		review.Profiles(compile(b, "linux", blowUp("a")), compile(b, "linux", blowUp("b")))
	}
}

func BenchmarkChromiumRenderer(b *testing.B) {
	var sources []sbpl.Source
	for _, name := range []string{"common.sb", "renderer.sb"} {
		text, err := os.ReadFile(filepath.Join(testenv.Corpus(b), "sbpl", "chromium", name))
		if err != nil {
			b.Fatal(err)
		}
		sources = append(sources, sbpl.Source{Name: name, Text: text})
	}
	params := map[string]string{
		"BROWSER_PID": "1", "BUNDLE_ID": "b", "BUNDLE_PATH": "/Applications/B.app", "DISABLE_SANDBOX_DENIAL_LOGGING": "TRUE",
		"ENABLE_LOGGING": "FALSE", "EXECUTABLE_PATH": "/Applications/B.app/b", "FILTER_SYSCALLS": "TRUE", "FILTER_SYSCALLS_DEBUG": "FALSE",
		"LOG_FILE_PATH": "/Users/u/log", "OS_VERSION": "1404", "USER_HOMEDIR_AS_LITERAL": "/Users/u",
	}
	for b.Loop() {
		var models []*policy.Policy
		for _, edit := range []string{"", `(allow file-read* (subpath "/Users/u/.ssh"))`} {
			profile, err := sbpl.Compile(append(sources[:2:2], sbpl.Source{Name: "edit", Text: []byte(edit)}), sbpl.Options{OS: "macos", Params: params})
			if err != nil {
				b.Fatal(err)
			}
			models = append(models, profile.Policy)
		}
		if d := review.Profiles(models[0], models[1]); len(d.Changes) == 0 || len(d.Doubts) > 0 {
			b.Fatalf("%+v", d)
		}
	}
}
