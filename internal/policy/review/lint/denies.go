package lint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// maxDestinations bounds the directories that a rename is tried into.
const maxDestinations = 8

// widelyOpened is an operation that profiles allow in spite of their denies on purpose,
// as few programs start without it.
const widelyOpened = "file-read-metadata"

// A guard is a path or a pattern by which a rule protects something, in a deny or in a carve-out.
type guard struct {
	policy.Protection
	leaf policy.Filter
	// condition is what else must match for the leaf to protect a path. It may be nil.
	condition policy.Filter
	// revoked remembers, for all the guards of a protection, which allows take it back.
	revoked map[*policy.Rule]bool
}

func (l *linter) guards() (guards []guard) {
	for _, rule := range l.rules {
		guards = append(guards, guardsOf(rule)...)
	}
	return guards
}

func guardsOf(rule *policy.Rule) (guards []guard) {
	for _, protection := range rule.Protections() {
		revoked := map[*policy.Rule]bool{}
		for _, leaf := range policy.Leaves(protection.Filter) {
			g := guard{protection, leaf.Filter, protection.Within, revoked}
			if leaf.Narrowed {
				g.condition = protection.Region()
			}
			if !leaf.Negated && argument(leaf.Filter) != "" {
				guards = append(guards, g)
			}
		}
	}
	return guards
}

// argument returns the path or the pattern of a filter on paths, and otherwise nothing.
func argument(leaf policy.Filter) string {
	if text, ok := leaf.(policy.Text); ok && text.Key == policy.PathKey {
		return text.Value
	}
	if regex, ok := leaf.(*policy.Regex); ok && regex.Key == policy.PathKey {
		return regex.Pattern
	}
	return ""
}

// checkProtections looks for ways to what a rule keeps out.
func (l *linter) checkProtections() {
	var allowed []policy.Operation
	var writable []string
	for _, rule := range l.model.Rules() {
		if rule.Verdict == policy.Allow && rule.Operation != widelyOpened && !slices.Contains(allowed, rule.Operation) {
			allowed = append(allowed, rule.Operation)
		}
	}
	for _, use := range l.paths {
		grantsTree := use.grants() && use.text.Match == policy.Subpath
		if grantsTree && len(writable) < maxDestinations && l.within("file-write-create", use.rule.Operation) {
			writable = append(writable, use.text.Value)
		}
	}
	guards := l.guards()
	patterns := newPatternSearch(l, len(guards))
	for _, g := range guards {
		ops := slices.DeleteFunc(slices.Clone(allowed), func(op policy.Operation) bool { return !l.within(op, g.Rule.Operation) })
		if text, isText := g.leaf.(policy.Text); isText {
			l.checkGuardedPath(g, text, ops, writable)
			continue
		}
		for _, op := range ops {
			patterns.check(g, op)
		}
	}
}

func (l *linter) checkGuardedPath(g guard, text policy.Text, allowed []policy.Operation, writable []string) {
	name := sample(text)
	if !path.IsAbs(text.Value) || !l.model.Matches(g.condition, l.subject(g.Rule.Operation, name)) {
		return
	}
	for _, op := range allowed {
		if decision := l.decide(op, name); decision.Verdict == policy.Allow {
			l.reportReopened(g, op, decision.Rule, syntax.Filter(text))
		}
	}
	reads := l.within("file-read-data", g.Rule.Operation)
	if reads && !l.allows("file-read-data", name) {
		l.checkRename(g.Rule, text, writable)
	}
	if reads || l.within("file-write-data", g.Rule.Operation) {
		l.checkSocket(g.Rule, text)
	}
}

// competes reports whether an allow is one to compare with a guard when asking about op. Any
// allow undoes a carve-out, which denies nothing itself. Others are met under their own operation.
func (g guard) competes(allow *policy.Rule, op policy.Operation) bool {
	return allow.Operation == op || g.Rule.Verdict == policy.Allow && op == g.Rule.Operation
}

// reportReopened says that an allow takes from a guard what is described, unless that looks meant.
func (l *linter) reportReopened(g guard, op policy.Operation, allow *policy.Rule, what syntax.Expr) {
	rule, about := g.Rule, argument(g.leaf)
	if _, known := g.revoked[allow]; !known {
		g.revoked[allow] = l.revokes(allow, rule, g.Filter)
	}
	if !g.competes(allow, op) || g.revoked[allow] || needsEntitlement(allow.Filter) || op != rule.Operation && l.isException(allow, g) {
		return
	}
	f, fix := finding(shadowedRule, "", ""), remedy{}
	switch {
	case op != rule.Operation && rule.Verdict == policy.Deny:
		f.Code = wildcardBeaten
		f.Message = fmt.Sprintf("%s is still allowed on %s: %s beats a rule for the wider %s, in either order", op, what, cite(allow), rule.Operation)
		fix = remedy{"name %s in the deny too, and put it below the allow", " and ", []string{string(op)}}
	case op != rule.Operation:
		f.Code = wildcardBeaten
		f.Message = fmt.Sprintf("%s is still allowed on %s: the carve-out is from this rule alone, and %s allows it", op, what, cite(allow))
		fix = remedy{"deny %s there by name, below that allow", " and ", []string{string(op)}}
	case rule.Verdict == policy.Deny:
		f.Message = fmt.Sprintf("%s is not denied: the later %s decides", what, cite(allow))
		f.Hint = "move the deny below the allow"
	case allow.Pos == rule.Pos && allow.Text == rule.Text:
		f.Message = fmt.Sprintf("%s is not denied: another of the rule's filters matches it, and any one is enough", what)
		f.Hint = "put the require-not in a require-all with each of them, or add a deny below the rule"
	default:
		f.Message = fmt.Sprintf("%s is not denied: the carve-out is from this rule alone, and %s allows it", what, cite(allow))
		f.Hint = "carve it out of that rule too, or add a deny below both"
	}
	l.blame(allow.Pos, rule, about, f, fix)
}

// isException reports whether an allow follows a guard and names the very same path or pattern.
func (l *linter) isException(allow *policy.Rule, g guard) bool {
	precedes := allow.Pos.File == g.Rule.Pos.File && allow.Pos.Line < g.Rule.Pos.Line
	return !precedes && l.namesIn(allow)[argument(g.leaf)]
}

// checkRename looks for a directory above a denied path, or the path itself, that may be
// renamed to somewhere readable.
func (l *linter) checkRename(rule *policy.Rule, text policy.Text, writable []string) {
	secret, start := sample(text), path.Clean(text.Value)
	if text.Match == policy.Prefix {
		start = secret
	}
	if !strings.HasPrefix(secret, start) || strings.HasPrefix(secret, "/dev/") {
		return
	}
	for moved := start; moved != "/"; moved = path.Dir(moved) {
		unlink := l.decide("file-write-unlink", moved)
		if moved != start && belongsToSystem(moved) || unlink.Verdict != policy.Allow {
			continue
		}
		for _, dir := range append([]string{path.Dir(moved)}, writable...) {
			to := path.Join(dir, "moved")
			intoItself := strings.HasPrefix(to, moved+"/")
			if intoItself || !l.allows("file-write-create", to) || !l.allows("file-read-data", to+secret[len(moved):]) {
				continue
			}
			pin := addDeny("file-write-unlink", syntax.Filter(text), syntax.Form("path-ancestors", syntax.String(start)))
			l.blame(unlink.Rule.Pos, rule, text.Value, finding(renameBypass,
				fmt.Sprintf("%s can be read once %s is renamed to %s, which the profile allows", syntax.String(text.Value), syntax.String(moved), syntax.String(to)),
				""), pin)
			return
		}
	}
}

// belongsToSystem reports whether a directory is one, such as /usr or a home, that
// file permissions keep an ordinary user from renaming.
func belongsToSystem(dir string) bool {
	return slices.Contains([]string{"/", "/Users", "/home", "/private", "/private/var", "/Library", "/System"}, path.Dir(dir))
}

func (l *linter) checkSocket(rule *policy.Rule, text policy.Text) {
	connect := l.decide("network-outbound", text.Value)
	if connect.Verdict != policy.Allow {
		return
	}
	found := policy.Resolve(text.Value, false, l.lookup)
	named := slices.Contains([]string{".sock", ".socket"}, path.Ext(text.Value))
	if found.Vnode == policy.SocketFile || named && !found.Exists {
		l.blame(connect.Rule.Pos, rule, text.Value, finding(openSocket,
			"the socket "+string(syntax.String(text.Value))+" can still be connected to, as connecting is no file operation",
			""), addDeny("network-outbound", syntax.Filter(text)))
	}
}
