package lint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// maxDestinations bounds the directories that a rename is tried into.
const maxDestinations = 8

// widelyOpened is allowed over denies on purpose, as little starts without it.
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
	l.eachPath(func(rule *policy.Rule, at leaf, text policy.Text) {
		if at.grants(rule) && text.Match == policy.Subpath && len(writable) < maxDestinations && l.within("file-write-create", rule.Operation) {
			writable = append(writable, text.Value)
		}
	})
	l.eachPath(func(rule *policy.Rule, at leaf, text policy.Text) {
		if rule.Verdict != policy.Deny || at.narrowed || !path.IsAbs(text.Value) {
			return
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
	})
}

func (l *linter) checkOverridden(rule *policy.Rule, text policy.Text, op policy.Operation) {
	decision := l.decide(op, sample(text))
	winner := decision.Rule
	if decision.Verdict != policy.Allow || winner.Operation != op || revokes(winner, rule) {
		return
	}
	if op == rule.Operation || !isException(winner, rule, text) {
		l.report(rule, text.Value, overridden(rule, winner, text.String()))
	}
}

// isException reports whether an allow follows a deny and names the very same path.
func isException(allow, deny *policy.Rule, text policy.Text) bool {
	if allow.Pos.File == deny.Pos.File && allow.Pos.Line < deny.Pos.Line {
		return false
	}
	return slices.ContainsFunc(leaves(allow), func(at leaf) bool {
		other, ok := at.path()
		return ok && other.Value == text.Value
	})
}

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
			if strings.HasPrefix(to, moved+"/") || !l.allows("file-write-create", to) || !l.allows("file-read-data", to+secret[len(moved):]) {
				continue
			}
			l.report(rule, text.Value, finding(renameBypass,
				fmt.Sprintf("%s can be read once %s is renamed to %s, which the profile allows", sbpl.Quote(text.Value), sbpl.Quote(moved), sbpl.Quote(to)),
				fmt.Sprintf("add (deny file-write-unlink %s (path-ancestors %s))", text, sbpl.Quote(start))))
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
			"the socket "+sbpl.Quote(text.Value)+" can still be connected to, as connecting is no file operation",
			fmt.Sprintf("add (deny network-outbound %s)", text)))
	}
}
