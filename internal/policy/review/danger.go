package review

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// Sort puts new access first, and the most dangerous first within that. The order is only a guide
// to the reader: it goes by what an operation can do, and by the look of the region.
func Sort(changes []Change) {
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(truth(b.Widens()), truth(a.Widens())), cmp.Compare(truth(a.coincidence), truth(b.coincidence)),
			cmp.Compare(b.danger(), a.danger()), cmp.Compare(len(a.Conditions), len(b.Conditions)))
	})
}

func (c Change) danger() int {
	exposed := c.exposure
	if c.From.Verdict == policy.Deny && c.From.Rule.Filter != nil && c.From.Rule.Pos.Line != 0 {
		exposed = max(exposed, protected)
	}
	return exposed * power(strings.TrimPrefix(c.Operation, afterExec))
}

// How much lies in a region.
const (
	single = iota + 1
	tree
	// protected is what the system needs, or what a rule singled out to deny.
	protected = iota + 2
	secret
	everything
)

var (
	secrets = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)\.(ssh|aws|azure|gnupg|kube|docker|netrc|npmrc|env|pem|git|bashrc|zshrc|profile)\b|` +
			`keychain|security(d|server)|secret|credential|password|token|cookies|shadow|sudoers|gcloud|docker\.sock|launch(agents|daemons)`)
	})
	homes = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(/(Users|home)(/[^/]+)?|(/private)?(/var)?/root)(/Library|/\.config)?/?$`)
	})
	systemFolders = []string{"/etc", "/private/etc", "/usr", "/bin", "/sbin", "/System", "/Library", "/Applications", "/dev", "/proc", "/sys"}
)

// exposure ranks the region where all the leaves match.
func exposure(internet bool, leaves []*leaf) int {
	if internet {
		return everything
	}
	rank := everything
	for _, l := range leaves {
		if secrets().MatchString(l.text()) {
			return secret
		}
		rank = min(rank, l.exposure())
	}
	return rank
}

func (l *leaf) exposure() int {
	key, start := policy.KeyAndStart(l.Test)
	text, isText := l.Test.(policy.Text)
	isSingle := isText && text.Match == policy.Literal
	switch {
	case key == policy.PathKey && slices.ContainsFunc(systemFolders, func(folder string) bool { return policy.Within(start, folder) }) && !isSingle:
		return protected
	case isSingle:
		return single
	case isText && len(start) <= 1:
		return everything
	case isText && homes().MatchString(start):
		return secret
	}
	return tree
}

// powers rank operations, and a pledge's calls and promises, by how they start. The first that fits counts.
var powers = []struct {
	rank   int
	starts []string
}{
	{1, []string{"file-read-metadata", "file-read-xattr", "file-test-existence", "sysctl-read", "process-info"}},
	{4, []string{
		"file-write", "file-mount", "process-exec", "network-outbound", "mach-priv", "job-creation", "lsopen", "appleevent-send", "system-kext-load",
		"unpromisable", "exec", "inet", "wpath", "cpath", "open_write", "create", "truncate", "unlink", "rename", "unix_connect",
	}},
	{3, []string{"file-read-data", "file-link", "network", "mach-lookup", "mach-task", "iokit-open", "device", "signal", "rpath", "open_read", "link"}},
}

func power(operation string) int {
	for _, p := range powers {
		if slices.ContainsFunc(p.starts, func(start string) bool { return strings.HasPrefix(operation, start) }) {
			return p.rank
		}
	}
	return 2
}
