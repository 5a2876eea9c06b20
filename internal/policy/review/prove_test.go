package review_test

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/review"
)

// smallWorld has every path of up to three of the generator's names, as each type of file that it tests.
func smallWorld() (subjects []policy.Subject) {
	level := []string{""}
	for range 3 {
		var next []string
		for _, dir := range level {
			for _, name := range []string{"a", "b", "ab", "A", ".env", "a.env"} {
				next = append(next, dir+"/"+name)
				for _, vnode := range []policy.Vnode{policy.RegularFile, policy.Directory, policy.FIFO} {
					subjects = append(subjects, policy.Subject{Path: dir + "/" + name, Vnode: vnode})
				}
			}
		}
		level = next
	}
	return subjects
}

// claimed is a second account of which paths a claim is about.
func claimed(claim review.Claim, path string, foldCase bool) bool {
	holds := func(dir string) bool {
		return policy.Within(path, dir) || foldCase && policy.Within(strings.ToLower(path), strings.ToLower(dir))
	}
	return !slices.ContainsFunc(claim.Outside, holds) && (claim.Under == nil || slices.ContainsFunc(claim.Under, holds))
}

func TestProofsAgreeWithBruteForce(t *testing.T) {
	covered := map[string][]policy.Operation{
		"file-read-data": {"file-read-data"},
		"file-read*":     {"file-read-data", "file-read-metadata", "file-read-xattr"},
		"file-write*":    {"file-write-data", "file-write-create", "file-write-unlink"},
	}
	world, counts := smallWorld(), map[policy.Verdict]int{}
	for seed := range uint64(600) {
		g := generator{rand.New(rand.NewPCG(seed, 2))}
		rules := []string{g.pick("(allow default)", "(deny default)", "(deny default)")}
		for range 1 + g.IntN(7) {
			rules = append(rules, g.rule())
		}
		claim := review.Claim{Operation: g.pick("file-read-data", "file-read*", "file-write*")}
		switch paths := []string{g.path(), g.path(), "/a"}[:1+g.IntN(3)]; g.IntN(5) {
		case 0, 1:
			claim.Outside = paths
		case 2, 3:
			claim.Under = paths
		}
		system := g.pick("linux", "macos")
		model := compile(t, system, strings.Join(rules, "\n"))
		proof := review.Prove(model, claim)
		counts[proof.Verdict]++
		if proof.Verdict == policy.Allow {
			real := model.Decide(proof.Operation, &proof.Subject)
			isClaimed := claimed(claim, proof.Subject.Path, system == "macos") && strings.HasPrefix(string(proof.Operation), strings.TrimSuffix(claim.Operation, "*"))
			if real.Verdict != policy.Allow || real.Rule != proof.Rule || !isClaimed {
				t.Fatalf("seed %d: %+v is no counterexample to %+v in %q", seed, proof, claim, rules)
			}
			continue
		}
		if proof.Verdict == policy.Unknown && system == "linux" {
			t.Fatalf("seed %d: %+v is not settled in %q: %s", seed, claim, rules, proof.Why)
		}
		for _, subject := range world {
			for _, op := range covered[claim.Operation] {
				if proof.Verdict == policy.Deny && claimed(claim, subject.Path, system == "macos") && model.Decide(op, &subject).Verdict != policy.Deny {
					t.Fatalf("seed %d: %+v was proved, but %s %+v is not denied in %q", seed, claim, op, subject, rules)
				}
			}
		}
	}
	if counts[policy.Deny] < 100 || counts[policy.Allow] < 100 {
		t.Errorf("too few of one verdict: %v", counts)
	}
}

func TestWhatIsNotProvedAway(t *testing.T) {
	writes := review.Claim{Operation: "file-write*", Outside: []string{"/w"}}
	for _, c := range []struct {
		rules string
		claim review.Claim
		want  policy.Verdict
		words string
	}{
		{`(allow file-write* (subpath "/w"))`, writes, policy.Deny, ""},
		{`(allow file-write* (prefix "/w"))`, writes, policy.Allow, ""},
		{`(allow file-write-setugid)`, writes, policy.Allow, ""},
		{`(allow file-write* (extension "x"))`, writes, policy.Unknown, `(extension "x")`},
		{`(allow file-write* (require-all (subpath "/w") (extension "x")))`, writes, policy.Deny, ""},
		{`(allow file-write* (extension "x") (literal "/else"))`, writes, policy.Allow, ""},
		{`(allow file-write* (require-entitlement "e"))`, writes, policy.Unknown, `entitlement "e"`},
		{`(allow file-write* (file-mode 4))`, writes, policy.Unknown, "file-mode"},
		{`(allow file-write* (subpath "__HOME__/x"))`, writes, policy.Unknown, "__HOME__"},
		{`(allow process-exec (literal "/bin/ps") (with no-sandbox))`, writes, policy.Unknown, "leave the sandbox"},
		{``, review.Claim{Operation: "mach-bootstrap"}, policy.Unknown, "not known"},
		{`(allow network-bind)`, review.Claim{Operation: "network-inbound"}, policy.Allow, ""},
		{`(allow network-outbound (literal "/w/s"))`, review.Claim{Operation: "network-outbound", Outside: []string{"/w"}}, policy.Deny, ""},
		{`(allow network-outbound (remote udp "*:53"))`, review.Claim{Operation: "network*", Outside: []string{"/w"}}, policy.Allow, ""},
		{`(allow network-outbound (remote unix-socket)) (deny network-outbound (subpath "/"))`, review.Claim{Operation: "network-outbound"}, policy.Allow, ""},
		{blowUp("a") + strings.Replace(blowUp("[ab]"), "allow", "deny", 1), review.Claim{Operation: "file-read-data"}, policy.Unknown, "too intricate"},
	} {
		if proof := review.Prove(compile(t, "linux", "(deny default)"+c.rules), c.claim); proof.Verdict != c.want || !strings.Contains(proof.Why, c.words) {
			t.Errorf("%s: %+v is %v (%s), want %v (%s)", c.rules, c.claim, proof.Verdict, proof.Why, c.want, c.words)
		}
	}
}

func TestClaimsOnPledges(t *testing.T) {
	writes, connects := review.Claim{Operation: "file-write*", Outside: []string{"/w"}}, review.Claim{Operation: "network-outbound"}
	for _, c := range []struct {
		promises     string
		execPromises *string
		etc          string
		claim        review.Claim
		want         policy.Verdict
	}{
		{"stdio rpath wpath cpath fattr", nil, "r", writes, policy.Deny},
		{"stdio rpath", nil, "rwc", writes, policy.Deny},
		{"stdio wpath", nil, "rw", writes, policy.Allow},
		{"stdio dpath", nil, "c", writes, policy.Allow},
		{"stdio rpath fattr", nil, "w", writes, policy.Allow},
		{"stdio exec", nil, "rx", writes, policy.Unknown},
		{"stdio exec", nil, "r", writes, policy.Deny},
		{"stdio exec", new("stdio"), "rwx", writes, policy.Deny},
		{"stdio exec", new("stdio wpath"), "rwx", writes, policy.Unknown},
		{"stdio rpath", nil, "r", connects, policy.Deny},
		{"stdio inet", nil, "r", connects, policy.Allow},
		{"stdio unix", nil, "r", connects, policy.Allow},
		{"stdio dns", nil, "r", connects, policy.Unknown},
		{"stdio", nil, "r", review.Claim{Operation: "mach-lookup"}, policy.Unknown},
	} {
		spec := pledge.Spec{Promises: &c.promises, ExecPromises: c.execPromises, Unveil: []pledge.Path{{Name: "/w", Letters: "rwc"}, {Name: "/e", Letters: c.etc}}}
		p, err := pledge.Compile(spec, pledge.Options{Lookup: policy.ForeignMacOS})
		if err != nil {
			t.Fatal(err)
		}
		if proof := review.ProvePledge(p, c.claim); proof.Verdict != c.want {
			t.Errorf("%+v: got %+v", c, proof)
		}
	}
}
