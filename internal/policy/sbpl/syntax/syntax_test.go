package syntax_test

import (
	"flag"
	"net/netip"
	"os"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

const op = "file-read-data"

// TestMain seeds the property tests. The command line may still override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, options ...T) T { return rapid.SampledFrom(options).Draw(t, "pick") }

func drawPath(t *rapid.T) string {
	pieces := []string{
		"a", "/", `"`, `\`, `")(allow default)("`, ";", "\n", "\r", "\x00", "\x1b1", "\xff", "\ufeff", "\ufffd", "é", "“",
		"#|", "|#", " ", `^.[$()|*+?{}]`, `\x41`, strings.Repeat("long ", 30),
	}
	return "/" + strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "path"), "")
}

// drawFilter takes its paths from those that the subjects have, so that it often matches.
func drawFilter(t *rapid.T, paths []string, depth int) policy.Filter {
	part := func() policy.Filter { return drawFilter(t, paths, depth-1) }
	kinds := 11
	if depth == 0 {
		kinds = 7
	}
	switch rapid.IntRange(1, kinds).Draw(t, "kind") {
	case 1, 2:
		return policy.Text{Key: policy.PathKey, Match: pick(t, policy.Literal, policy.Prefix, policy.Subpath), Value: pick(t, paths...)}
	case 3:
		return policy.Text{Key: "global-name", Match: pick(t, policy.Literal, policy.Prefix), Value: pick(t, paths...)}
	case 4, 5:
		regex, err := policy.NewRegex(pick(t, policy.PathKey, "global-name"), "^"+syntax.QuoteRegex(pick(t, paths...))+pick(t, "", "$", "[^/]+"))
		if err != nil {
			t.Fatal(err)
		}
		return regex
	case 6:
		return policy.Address{
			Remote: pick(t, true, false), Protocol: pick(t, "ip", "tcp", "udp"), Family: pick(t, 0, 4, 6), Localhost: pick(t, true, false), Port: pick(t, -1, 80),
		}
	case 7:
		return pick[policy.Filter](t, policy.VnodeIs{Vnode: policy.Directory}, policy.Target{Name: "self"}, policy.UnixSocket{},
			policy.SocketIs{Domain: "AF_INET", Type: "SOCK_STREAM", Protocol: -1}, policy.SocketIs{Protocol: 6}, policy.Any{}, policy.All{},
			policy.Fixed{Value: true, Text: `(require-entitlement "e")`}, policy.Fixed{Text: `(extension "cut...`},
			policy.Opaque{Text: "(device-major 1)"}, policy.Opaque{Text: "file-list"}, policy.Opaque{Text: `(xattr "cut...`})
	case 8:
		return policy.Not{Filter: part()}
	case 9:
		return policy.Any{part(), part()}
	case 10:
		return policy.All{part(), part()}
	}
	return policy.UnixSocket{Remote: true, Path: part()}
}

func subjects(paths []string) []policy.Subject {
	all := []policy.Subject{
		{Process: policy.Self},
		{Socket: &policy.Socket{Domain: "AF_INET", Type: "SOCK_STREAM", Protocol: 6, Remote: netip.MustParseAddrPort("127.0.0.1:80")}},
		{Socket: &policy.Socket{Domain: "AF_INET6", Type: "SOCK_DGRAM", Local: netip.MustParseAddrPort("[2001:db8::1]:81")}},
	}
	for _, path := range paths {
		all = append(all, policy.Subject{Path: path, Vnode: policy.Directory}, policy.Subject{Path: path + "/x", Vnode: policy.RegularFile},
			policy.Subject{NameKind: "global-name", Name: path}, policy.Subject{Path: path + "x", Socket: &policy.Socket{Domain: "AF_UNIX"}})
	}
	return all
}

// compileOne fails unless the lines make exactly one rule.
func compileOne(t *rapid.T, params map[string]string, lines ...syntax.Expr) *policy.Policy {
	text := syntax.Append("(version 1) ; no line end", lines...)
	profile, err := sbpl.Compile([]sbpl.Source{{Text: []byte(text)}}, sbpl.Options{Params: params})
	if err != nil || len(profile.Policy.Rules()) != 1 {
		t.Fatalf("%s\nis not one rule: %v", text, err)
	}
	return profile.Policy
}

func TestPrintedFiltersDecideAlike(t *testing.T) {
	fromRoot := syntax.Printer{
		Path: func(text policy.Text) syntax.Expr {
			return syntax.Concat(syntax.Param("ROOT"), syntax.String(text.Value[1:]))
		},
		Pattern: func(pattern string) []syntax.Expr {
			return []syntax.Expr{syntax.PatternAfter(syntax.Param("ROOT"), pattern[len("^/"):])}
		},
	}
	rapid.Check(t, func(t *rapid.T) {
		paths := []string{drawPath(t), drawPath(t)}
		filter := drawFilter(t, paths, 3)
		rule := syntax.Wrap(syntax.Rule(policy.Allow, op, pick(t, syntax.Printer{}, fromRoot).Filter(filter)))
		printed := compileOne(t, map[string]string{"ROOT": "/"}, syntax.Comment(paths[0]), rule)
		original := sbpl.Model([]*policy.Rule{{Verdict: policy.Allow, Operation: op, Filter: filter}}, "")
		for _, subject := range subjects(paths) {
			if got, want := printed.Decide(op, &subject).Verdict, original.Decide(op, &subject).Verdict; got != want {
				t.Fatalf("%s on %+v: got %v, want %v", rule, subject, got, want)
			}
		}
	})
}

func TestRuleForAllowsItsSubjectAndNotAnother(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		subject := pick(t, subjects([]string{drawPath(t) + "x"})...)
		model := compileOne(t, nil, syntax.RuleFor(policy.Allow, op, &subject))
		if model.Decide(op, &subject).Verdict != policy.Allow || model.Decide(op, &policy.Subject{Path: "/other"}).Verdict != policy.Deny {
			t.Fatalf("%s is not the rule for %+v", model.Rules()[0].Text, subject)
		}
	})
}

func TestFilter(t *testing.T) {
	regex := func(pattern string) policy.Filter { return &policy.Regex{Key: policy.PathKey, Pattern: pattern} }
	subpath := policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: "/a"}
	for want, filter := range map[syntax.Expr]policy.Filter{
		`(require-all (subpath "/a") (require-not (regex #"\.env$")))`: policy.All{subpath, policy.Not{Filter: regex(`\.env$`)}},
		`(regex "a\"\x1b")`:                  regex("a\"\x1b"),
		`(sysctl-name-prefix "hw.")`:         policy.Text{Key: "sysctl-name", Match: policy.Prefix, Value: "hw."},
		`(remote tcp4 "localhost:80")`:       policy.Address{Remote: true, Protocol: "tcp", Family: 4, Localhost: true, Port: 80},
		`(local unix-socket (literal "/s"))`: policy.UnixSocket{Path: policy.Text{Key: policy.PathKey, Value: "/s"}},
		`(require-any (vnode-type SYMLINK))`: policy.Any{policy.VnodeIs{Vnode: policy.Symlink}},
		`(socket-domain AF_UNIX)`:            policy.SocketIs{Domain: "AF_UNIX", Protocol: -1},
	} {
		if got := syntax.Filter(filter); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestAnOperationStaysOneName(t *testing.T) {
	if got := syntax.Rule(policy.Deny, "x) (allow default"); got != "(deny x___allow_default)" {
		t.Error(got)
	}
}

func TestEditsSkipStringsAndComments(t *testing.T) {
	forms := []syntax.Expr{`#| " import |#`, `(import "import \" )" #"\" #\( (import))`, "; import (", "import"}
	text := syntax.Append("", forms...)
	if got := syntax.Forms(text); !slices.Equal(got, forms) {
		t.Errorf("got the forms %q", got)
	}
	want := syntax.Append("", forms[0], `(load "import \" )" #"\" #\( (load))`, forms[2], "load")
	if got := syntax.Rename(text, "import", "load"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestWrap(t *testing.T) {
	long := syntax.Form("home", syntax.String(strings.Repeat("a ", 40)))
	got := syntax.Wrap(syntax.Rule(policy.Deny, "file*", syntax.Form("subpath", long, long)))
	if want := "(deny file* (subpath " + long + "\n  " + long + "))"; got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}
