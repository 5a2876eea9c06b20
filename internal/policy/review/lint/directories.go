package lint

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// bareDirectories finds a deny of just a directory, which leaves open all that is in it. That is also how a
// profile stops a listing or a rename, so it is a warning, and none if a rule protects something inside.
func (l *linter) bareDirectories() (found []mistake) {
	var protected []string
	for _, rule := range l.rules {
		op := contentsOperation(rule)
		if op == "" || rule.Verdict != policy.Deny || l.flawed[rule.Pos] {
			continue
		}
		for _, leaf := range policy.Leaves(rule.Filter) {
			dir := onlyPath(leaf.Filter)
			if leaf.Narrowed || !l.isDirectory(dir) || !l.allows(op, path.Join(dir, unremarkable)) {
				continue
			}
			if protected == nil {
				protected = l.protectedStarts()
			}
			inside := strings.TrimSuffix(dir, "/") + "/"
			if i, _ := slices.BinarySearch(protected, inside); dir == "/" || i < len(protected) && strings.HasPrefix(protected[i], inside) {
				continue
			}
			found = append(found, mistake{rule, argument(leaf.Filter), finding(bareDirectory,
				fmt.Sprintf("%s matches only the directory itself, so it protects nothing in it", written(leaf.Filter)), useSubpath(dir))})
		}
	}
	return found
}

func useSubpath(dir string) string {
	return "write " + string(syntax.Form("subpath", syntax.String(dir))) + ", for the directory and all that is in it"
}

func (l *linter) isDirectory(name string) bool {
	if !path.IsAbs(name) {
		return false
	}
	vnode, _, err := l.lookup(name)
	return err == nil && vnode == policy.Directory
}

// contentsOperation returns an operation by which a rule bears on what files hold, or "".
func contentsOperation(rule *policy.Rule) policy.Operation {
	switch rule.Operation {
	case "default", "file*", "file-read*", "file-read-data":
		return "file-read-data"
	case "file-write*", "file-write-data":
		return "file-write-data"
	case "process*", "process-exec*":
		return "process-exec*"
	}
	return ""
}

// onlyPath returns the one path that a leaf matches, or "".
func onlyPath(leaf policy.Filter) string {
	if text, ok := leaf.(policy.Text); ok && text.Key == policy.PathKey && text.Match == policy.Literal {
		return text.Value
	}
	if regex, ok := leaf.(*policy.Regex); ok && regex.Key == policy.PathKey && strings.HasPrefix(regex.Pattern, "^") {
		if head, rest := cutHead(regex.Pattern[1:]); rest == "$" {
			return head
		}
	}
	return ""
}

// protectedStarts returns how each protected path or pattern starts, sorted.
func (l *linter) protectedStarts() (starts []string) {
	for _, g := range l.guards() {
		starts = append(starts, policy.Start(g.leaf))
	}
	slices.Sort(starts)
	return starts
}
