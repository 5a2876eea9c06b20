package review_test

import (
	"fmt"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/policy/review"
)

func (g generator) hostRule() string {
	verdict := g.pick("allow", "allow", "deny")
	if g.IntN(4) == 0 {
		return fmt.Sprintf(`(%s network-outbound (remote %s "%s:%s"))`, verdict, g.pick("ip", "tcp", "tcp4"), g.pick("*", "localhost"), g.pick("*", "80"))
	}
	host := g.pick("*", "a.org", "*.a.org", "x.a.org", "*.x.a.org", "other.a.org", "*.org", "192.0.2.1", "192.0.2.0/31", "10.0.0.0/8", "8.0.0.0/6", "127.0.0.1", "[::/0]")
	return fmt.Sprintf(`(%s-host "%s%s")`, verdict, host, g.pick("", "", ":80", ":443"))
}

// everyDestination has each that the generated rules tell apart.
func everyDestination() (subjects []policy.Subject) {
	for _, name := range []string{"", "a.org", "x.a.org", "y.x.a.org", "other.a.org", "y.a.org", "evila.org", "b.net"} {
		for address := range strings.FieldsSeq("192.0.2.0 192.0.2.1 198.51.100.7 9.0.0.1 10.9.9.9 172.16.0.1 127.0.0.1 ::1 2001:db8::7 fe80::1") {
			for _, port := range []uint16{80, 443, 9} {
				for _, kind := range []string{"SOCK_STREAM", "SOCK_DGRAM"} {
					socket := policy.SocketAt(name, netip.AddrPortFrom(netip.MustParseAddr(address), port))
					socket.Type = kind
					subjects = append(subjects, policy.Subject{Socket: socket})
				}
			}
		}
	}
	return subjects
}

// inHostRegion tests the hosts that a region names.
func inHostRegion(region string, socket *policy.Socket) bool {
	for _, part := range strings.Split(region, `(host "`)[1:] {
		text, _, _ := strings.Cut(part, `"`)
		if pattern, _ := hosts.Parse(text); !pattern.Matches(socket.Host, socket.Remote) {
			return false
		}
	}
	return true
}

func TestHostDifferencesAreSoundAndComplete(t *testing.T) {
	subjects, differing := everyDestination(), 0
	const pairs = 120
	for seed := range uint64(pairs) {
		g := generator{rand.New(rand.NewPCG(seed, 2))}
		rules := []string{g.pick("(allow default)", "(deny default)")}
		for range g.IntN(5) {
			rules = append(rules, g.hostRule())
		}
		edited := append(slices.Clone(rules), g.hostRule())
		if g.IntN(2) == 0 {
			i := 1 + g.IntN(len(rules))
			edited = append(slices.Delete(edited, i, i+1), g.pick("", "(allow-host)", g.hostRule()))
		}
		before, after := compile(t, "linux", strings.Join(rules, "\n")), compile(t, "linux", strings.Join(edited, "\n"))
		d := review.Profiles(before, after)
		if differing += min(len(d.Changes), 1); len(d.Doubts) > 0 {
			t.Fatalf("seed %d: not exact: %v", seed, d.Doubts)
		}
		for _, c := range d.Changes {
			from, to := before.Decide(policy.Outbound, &c.Example).Verdict, after.Decide(policy.Outbound, &c.Example).Verdict
			if from != policy.Unknown && to != policy.Unknown && (from != c.From.Verdict || to != c.To.Verdict || from == to) {
				t.Fatalf("seed %d: %+v is %v and then %v", seed, c.Region, from, to)
			}
		}
		for _, subject := range subjects {
			from, to := before.Decide(policy.Outbound, &subject), after.Decide(policy.Outbound, &subject)
			reports := func(c review.Change) bool {
				return written(c.From.Rule) == written(from.Rule) && written(c.To.Rule) == written(to.Rule) && inHostRegion(c.Filter, subject.Socket)
			}
			allow := from.Rule
			if to.Verdict == policy.Allow {
				allow = to.Rule
			}
			_, byEntry := allow.HostPattern()
			renamesLoopback := subject.Socket.GoesElsewhere() && subject.Socket.Remote.Addr().IsLoopback() && !byEntry
			if from.Verdict != to.Verdict && !renamesLoopback && !slices.ContainsFunc(d.Changes, reports) {
				t.Fatalf("seed %d: %+v went from %v to %v, unreported\n%q\n%q", seed, subject.Socket, from.Verdict, to.Verdict, rules, edited)
			}
		}
	}
	if differing < 20 || pairs-differing < 20 {
		t.Errorf("%d of %d pairs differed: too few or too many", differing, pairs)
	}
}

func TestALongHostListIsComparedExactly(t *testing.T) {
	var list strings.Builder
	for i := range 300 {
		fmt.Fprintf(&list, `(allow-host "h%d.org" "*.h%d.net:443")`, i, i)
	}
	d := review.Profiles(compile(t, "linux", list.String()), compile(t, "linux", list.String()+`(allow-host "new.org" "x.h7.net:443")`))
	if len(d.Doubts) > 0 || len(d.Changes) != 1 || d.Changes[0].Filter != `(host "new.org")` {
		t.Errorf("%+v", d)
	}
}
