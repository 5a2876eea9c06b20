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

// checkDenies looks for ways to a path that a rule denies.
func (l *linter) checkDenies() {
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
	for _, use := range l.paths {
		rule, text := use.rule, use.text
		if rule.Verdict != policy.Deny || use.Narrowed || !path.IsAbs(text.Value) {
			continue
		}
		for _, op := range allowed {
			if l.within(op, rule.Operation) {
				l.checkOverridden(rule, text, op)
			}
		}
		reads := l.within("file-read-data", rule.Operation)
		if reads && !l.allows("file-read-data", sample(text)) {
			l.checkRename(rule, text, writable)
		}
		if reads || l.within("file-write-data", rule.Operation) {
			l.checkSocket(rule, text)
		}
	}
}

func (l *linter) checkOverridden(rule *policy.Rule, text policy.Text, op policy.Operation) {
	decision := l.decide(op, sample(text))
	winner := decision.Rule
	if decision.Verdict != policy.Allow || winner.Operation != op || revokes(winner, rule) {
		return
	}
	if op == rule.Operation || !isException(winner, rule, text) {
		l.report(rule, text.Value, overridden(rule, winner, syntax.Filter(text)))
	}
}

// isException reports whether an allow follows a deny and names the very same path.
func isException(allow, deny *policy.Rule, text policy.Text) bool {
	if allow.Pos.File == deny.Pos.File && allow.Pos.Line < deny.Pos.Line {
		return false
	}
	return slices.ContainsFunc(policy.Leaves(allow.Filter), func(leaf policy.Leaf) bool {
		other, ok := pathOf(leaf)
		return ok && other.Value == text.Value
	})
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
		if moved != start && belongsToSystem(moved) || !l.allows("file-write-unlink", moved) {
			continue
		}
		for _, dir := range append([]string{path.Dir(moved)}, writable...) {
			to := path.Join(dir, "moved")
			intoItself := strings.HasPrefix(to, moved+"/")
			if intoItself || !l.allows("file-write-create", to) || !l.allows("file-read-data", to+secret[len(moved):]) {
				continue
			}
			pin := syntax.Rule(policy.Deny, "file-write-unlink", syntax.Filter(text), syntax.Form("path-ancestors", syntax.String(start)))
			l.report(rule, text.Value, finding(renameBypass,
				fmt.Sprintf("%s can be read once %s is renamed to %s, which the profile allows", syntax.String(text.Value), syntax.String(moved), syntax.String(to)),
				"add "+string(pin)))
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
	if !l.allows("network-outbound", text.Value) {
		return
	}
	found := policy.Resolve(text.Value, false, l.lookup)
	named := slices.Contains([]string{".sock", ".socket"}, path.Ext(text.Value))
	if found.Vnode == policy.SocketFile || named && !found.Exists {
		l.report(rule, text.Value, finding(openSocket,
			"the socket "+string(syntax.String(text.Value))+" can still be connected to, as connecting is no file operation",
			"add "+string(syntax.Rule(policy.Deny, "network-outbound", syntax.Filter(text)))))
	}
}
