//go:build linux

package kernelrules

import (
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
)

// A right is a Landlock right with the actions that it lets through.
type right struct {
	access  landlock.Access
	actions []policy.Action
	// sysctl, unless zero, takes the place of actions under /proc/sys.
	sysctl policy.Action
}

// walkBudget bounds the entries examined for one right. An unanchored regex can
// single out a file anywhere, and what the walk does not reach stays refused.
const walkBudget = 20_000

const sysctlRoot = "/proc/sys"

// A walk finds the existing files and whole directories that the policy allows.
// Landlock's rights add up down a tree, so a directory with a denial somewhere
// inside cannot be granted; its entries are, one by one.
type walk struct {
	*Rules
	right
	queue []string
	seen  map[string]bool
	// likely gives directories to reach before the budget runs out.
	likely func() []string
}

func (w *walk) run() {
	w.files |= w.access
	w.seen = map[string]bool{}
	w.queue = []string{"/"}
	for len(w.queue) > 0 {
		if len(w.seen) == walkBudget {
			w.fallShort("the policy's patterns could be matched against only the first " + strconv.Itoa(walkBudget) + " files")
			return
		}
		next := w.queue[0]
		w.queue = w.queue[1:]
		if !w.seen[next] {
			w.seen[next] = true
			w.visit(next)
		}
	}
}

func (w *walk) fallShort(reason string) { w.stricter(reason, w.actions...) }

// onParent reports whether the right is over a directory's entries.
func (w *walk) onParent() bool { return w.access&(landlock.OnFiles|landlock.ReadDir) == 0 }

func (w *walk) visit(name string) {
	vnode, _, err := host.Lookup(name)
	switch {
	case err != nil:
		if w.allows(name, 0) || w.below(name) != policy.Never {
			w.fallShort("Landlock grants only what exists at the start, and " + name + " does not")
		}
		return
	case w.onParent() && name != "/" && w.allows(name, vnode):
		w.fallShort("Landlock grants it for a whole directory, so not for " + name + " itself")
	}
	switch {
	case name == host.OwnProcess:
		if w.below(name) != policy.Never {
			w.fallShort("Landlock cannot name " + name)
		}
	case vnode == policy.Directory:
		w.visitDirectory(name)
	case vnode != policy.Symlink:
		if w.access&landlock.OnFiles != 0 && w.allows(name, vnode) {
			w.visitFile(name, vnode)
		}
	}
}

func (w *walk) visitFile(name string, vnode policy.Vnode) {
	if hasOtherNames(name) {
		w.fallShort(name + " has other hard links, which a grant would cover too")
		return
	}
	w.grant(name, w.access&landlock.OnFiles, vnode)
}

func (w *walk) visitDirectory(dir string) {
	listing := w.access == landlock.ReadDir
	below := w.below(dir)
	if below == policy.Always && (!listing || w.allows(dir, policy.Directory)) {
		w.grant(dir, w.access, policy.Directory)
		return
	}
	if listing && w.allows(dir, policy.Directory) {
		w.fallShort("listing " + dir + " would allow listing everything below it")
	}
	if below == policy.Never {
		return
	}
	names, complete, others := w.anchors(dir)
	if !complete || others != policy.Never {
		w.fallShort("the policy treats parts of " + dir + " differently, so only what is there at the start is granted")
		// The budget would run out before what is queued now is reached.
		if len(w.queue) < walkBudget {
			names = append(names, entries(dir)...)
		}
	}
	if !complete && w.likely != nil {
		w.queue, w.likely = append(w.likely(), w.queue...), nil
	}
	for _, name := range names {
		w.queue = append(w.queue, path.Join(dir, name))
	}
}

// entries lists a directory, but for the kernel's own endless trees. A process
// directory is left out because the policy knows its own as /proc/self.
func entries(dir string) []string {
	if dir == "/sys/devices" {
		return nil
	}
	file, err := os.Open(dir)
	if err != nil {
		return nil
	}
	defer file.Close()
	names, _ := file.Readdirnames(walkBudget) // what cannot be listed stays refused
	if dir == "/proc" {
		names = slices.DeleteFunc(names, func(name string) bool { return name[0] <= '9' })
	}
	slices.Sort(names)
	return names
}

func (w *walk) allows(name string, vnode policy.Vnode) bool {
	if w.sysctl != 0 && policy.Within(name, sysctlRoot) {
		return !w.limits(w.sysctl)
	}
	if w.access == landlock.ResolveUnix {
		return (vnode == policy.SocketFile || vnode == 0) && allowsUnixName(w.policy, policy.Connect, name)
	}
	subject := policy.Subject{Path: name, Vnode: vnode}
	return !slices.ContainsFunc(w.actions, func(a policy.Action) bool { return !allows(w.policy, a, subject) })
}

func (w *walk) below(dir string) policy.Coverage {
	coverage := w.all(func(a policy.Action) policy.Coverage { return w.policy.CoversBelow(a, dir) })
	if w.sysctl == 0 {
		return coverage
	}
	sysctl := policy.Always
	if w.limits(w.sysctl) {
		sysctl = policy.Never
	}
	switch {
	case policy.Within(dir, sysctlRoot):
		return sysctl
	case policy.Within(sysctlRoot, dir) && coverage != sysctl:
		return policy.Mixed
	}
	return coverage
}

func (w *walk) anchors(dir string) (names []string, complete bool, others policy.Coverage) {
	complete = true
	for _, action := range w.actions {
		more, all := w.policy.Anchors(action, dir)
		names, complete = append(names, more...), complete && all
	}
	if w.sysctl != 0 && policy.Within(sysctlRoot, dir) {
		next, _, _ := strings.Cut(strings.TrimLeft(sysctlRoot[len(dir):], "/"), "/")
		names = append(names, next)
	}
	return names, complete, w.all(func(a policy.Action) policy.Coverage { return w.policy.CoversOthers(a, dir) })
}

// all is the coverage of a right, which needs every one of its actions.
func (w *walk) all(of func(policy.Action) policy.Coverage) policy.Coverage {
	result := policy.Always
	for _, action := range w.actions {
		switch of(action) {
		case policy.Never:
			return policy.Never
		case policy.Mixed:
			result = policy.Mixed
		}
	}
	return result
}

func (f *Rules) grant(name string, access landlock.Access, vnode policy.Vnode) {
	f.grants[name] = grant{f.grants[name].access | access, vnode}
}

// revoke takes access out of every grant.
func (f *Rules) revoke(access landlock.Access) {
	for name, g := range f.grants {
		f.grants[name] = grant{g.access &^ access, g.vnode}
	}
}

// granted reports whether the kernel rules let access through at a physical path.
func (f *Rules) granted(name string, access landlock.Access) bool {
	if f.files&access == 0 {
		return true
	}
	for ; f.grants[name].access&access == 0; name = path.Dir(name) {
		if len(name) <= 1 {
			return false
		}
	}
	return true
}

// grantLoaders lets programs start: the kernel executes a dynamic program's
// ELF interpreter as well, which no policy written for macOS names.
func (f *Rules) grantLoaders() {
	if f.coverage[policy.Exec] == policy.Never {
		return
	}
	loaders := [...]string{
		"/lib64/ld-linux-x86-64.so.2", "/lib/ld-linux-aarch64.so.1",
		"/lib/ld-musl-x86_64.so.1", "/lib/ld-musl-aarch64.so.1",
	}
	for _, loader := range loaders {
		if physical, err := filepath.EvalSymlinks(loader); err == nil {
			f.grant(physical, landlock.Execute, policy.RegularFile)
		}
	}
}

func hasOtherNames(name string) bool {
	var stat unix.Stat_t
	return unix.Lstat(name, &stat) != nil || stat.Nlink > 1
}
