package policy

import (
	"flag"
	"net/netip"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// TestMain seeds the property tests. The command line may still override it.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1500", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

func pick[T any](t *rapid.T, options ...T) T {
	return rapid.SampledFrom(options).Draw(t, "pick")
}

// Few names, some alike, make rules and subjects collide often.
func drawPath(t *rapid.T, minDepth, maxDepth int) string {
	names := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab", "A"}), minDepth, maxDepth)
	return "/" + strings.Join(names.Draw(t, "path"), "/")
}

func drawPattern(t *rapid.T) string {
	pieces := []string{"/", "a", "b", "/a", "/b", ".", ".*", ".+", "[^/]*", "b?", "(a|b)", "(a|ab)/", "(/|$)", "[A-a]", "|/b", "$"}
	body := rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 4).Draw(t, "pattern")
	return pick(t, "^/", "^/a/", "^", "") + strings.Join(body, "") + pick(t, "", "$")
}

func drawFilter(t *rapid.T, depth int) Filter {
	kind := rapid.IntRange(0, 9).Draw(t, "kind")
	switch {
	case kind <= 2 || kind >= 6 && depth == 0:
		return Text{Key: PathKey, Match: pick(t, Subpath, Literal, Prefix), Value: drawPath(t, 0, 3) + pick(t, "", "", "/")}
	case kind <= 4:
		return regex(drawPattern(t) + pick(t, "", "", "", "", `\d`))
	case kind == 5:
		return pick[Filter](t, opaque, VnodeIs{Directory}, Fixed{Value: true}, Fixed{}, Target{"self"},
			Text{Key: "global-name", Value: "/a"}, Address{Protocol: "ip", Port: pick(t, -1, 0, 1, 2), Remote: pick(t, false, true)}, UnixSocket{}, UnixSocket{Path: subpath("/a")},
			SocketIs{Domain: unixDomain, Protocol: -1}, SocketIs{Type: dgramType, Protocol: -1}, Any{}, All{})
	case kind == 6:
		return Not{drawFilter(t, depth-1)}
	case kind == 7:
		return Any{drawFilter(t, depth-1), drawFilter(t, depth-1)}
	default:
		return All{drawFilter(t, depth-1), drawFilter(t, depth-1)}
	}
}

func drawPolicy(t *rapid.T) *Policy {
	rule := rapid.Custom(func(t *rapid.T) *Rule {
		rule := &Rule{Verdict: pick(t, Allow, Deny), Operation: pick(t, opData, opRead, opDefault, opOutbound, opFile, opLink)}
		if pick(t, true, true, true, false) {
			rule.Filter = drawFilter(t, 2)
		}
		return rule
	})
	return New(testVocabulary, rapid.SliceOfN(rule, 0, 8).Draw(t, "rules"), Options{CaseInsensitive: pick(t, false, false, true)})
}

// contenders lists the rules that might decide, by reading the precedence rules
// off the list with no index. The last one surely matches; nil stands for a built-in.
func contenders(p *Policy, op Operation, s *Subject) (rules []*Rule, last Verdict) {
	for ok := true; ok; op, ok = testVocabulary.Parent(op) {
		for _, filtered := range []bool{true, false} {
			for _, rule := range slices.Backward(p.Rules()) {
				if rule.Operation != op || (rule.Filter != nil) != filtered {
					continue
				}
				result := yes
				if filtered {
					result, _ = match(rule.Filter, s, p.options.CaseInsensitive)
				}
				if result != no {
					rules = append(rules, rule)
				}
				if result == yes {
					return rules, rule.Verdict
				}
			}
		}
		if verdict, ok := testVocabulary.Builtin(op); ok {
			return append(rules, nil), verdict
		}
	}
	return append(rules, nil), Deny
}

func TestDecideAgreesWithANaiveWalk(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := drawPolicy(t)
		for range 8 {
			op := pick(t, opData, opMetadata, opLink)
			s := &Subject{Path: drawPath(t, 0, 4), Vnode: pick(t, 0, Directory, RegularFile)}
			if pick(t, false, false, false, true) {
				s = &Subject{NameKind: "global-name", Name: s.Path}
			} else if pick(t, false, false, false, true) {
				end := rapid.SampledFrom([]netip.AddrPort{{}, netip.MustParseAddrPort("127.0.0.1:1"), netip.MustParseAddrPort("127.0.0.1:2")})
				s = &Subject{Socket: &Socket{Domain: inetDomain, Type: streamType, Local: end.Draw(t, "local"), Remote: end.Draw(t, "remote")}}
			}
			rules, want := contenders(p, op, s)
			wantRule, sure := rules[len(rules)-1], want
			for _, rule := range slices.Backward(rules[:len(rules)-1]) {
				if rule.Verdict != sure {
					want, wantRule = Unknown, rule
				}
			}
			got := p.Decide(op, s)
			if got.Verdict != want || wantRule != nil && got.Rule != wantRule {
				t.Fatalf("%s on %+v: got %v by %+v, want %v by %+v", op, s, got.Verdict, got.Rule, want, wantRule)
			}
		}
	})
}

func TestRegexAgreesWithPackageRegexp(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern := drawPattern(t)
		r, exact, folded := regex(pattern), regexp.MustCompile(pattern), regexp.MustCompile("(?i)"+pattern)
		for range 8 {
			path := drawPath(t, 0, 3)
			want := truthOf(exact.MatchString(path))
			if got, _ := r.match(&Subject{Path: path}, false); got != want {
				t.Fatalf("%q on %q: got %v, want %v", pattern, path, got, want)
			}
			if truthOf(folded.MatchString(path)) != want {
				want = maybe
			}
			if got, _ := r.match(&Subject{Path: path}, true); got != want {
				t.Fatalf("%q on %q, ignoring case: got %v, want %v", pattern, path, got, want)
			}
		}
	})
}

func TestCoverageIsNeverUnsound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p, action, dir := drawPolicy(t), pick(t, Read, Connect, LinkFrom), drawPath(t, 0, 2)
		everywhere, below, others := p.Covers(action), p.CoversBelow(action, dir), p.CoversOthers(action, dir)
		anchors, complete := p.Anchors(action, dir)
		for range 16 {
			tail := drawPath(t, 1, 3)
			s := Subject{Path: strings.TrimSuffix(dir, "/") + tail, Vnode: pick(t, 0, Directory, RegularFile)}
			if action == Connect {
				s.Socket = &Socket{Domain: unixDomain, Type: pick(t, streamType, dgramType)}
			}
			verdict := p.Judge(action, &s).Verdict
			check := func(name string, coverage Coverage) {
				if coverage != Mixed && (coverage == Always) != (verdict == Allow) {
					t.Fatalf("%s(%s) is %v, but %+v gets %v", name, dir, coverage, s, verdict)
				}
			}
			check("Covers", everywhere)
			check("CoversBelow", below)
			if child, _, _ := strings.Cut(tail[1:], "/"); slices.Contains(anchors, child) {
				continue
			}
			check("CoversOthers", others)
			stranger := s
			stranger.Path = strings.TrimSuffix(dir, "/") + "/stranger"
			if complete && p.Judge(action, &stranger).Verdict != verdict {
				t.Fatalf("the anchors %q of %s are called complete, but %s differs from other children", anchors, dir, s.Path)
			}
		}
	})
}
