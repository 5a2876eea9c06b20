package setup

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// A Run is a program that is about to be confined.
type Run struct {
	// Home, Dir and TempDir are physical. Dir is the working directory.
	Home, Dir, TempDir string
	// Program is the absolute path that is executed, which may be a link. Args follow its name.
	Program string
	Args    []string
	// Env holds the variables that the program is to get, as NAME=VALUE.
	Env []string
	// Policy is the profile with the user's grants, before anything is supplied. It may be nil.
	Policy *policy.Policy

	// isFirst says that Dir had no cache before this run, which may be making one.
	isFirst bool
	// project is [Run.listProject], done once for all providers.
	project func() []listed
}

// Getenv returns a variable of the program's, or "".
func (r Run) Getenv(name string) string {
	for _, entry := range slices.Backward(r.Env) {
		if rest, ok := strings.CutPrefix(entry, name); ok && strings.HasPrefix(rest, "=") {
			return rest[1:]
		}
	}
	return ""
}

// folder returns the absolute path in a variable, or else the given place in the home directory.
func (r Run) folder(variable, inHome string) string {
	if path := r.Getenv(variable); filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(r.Home, inHome)
}

// Writable reports whether the confined program could make or change what is at a physical path.
func (r Run) Writable(path string, vnode policy.Vnode) bool {
	if r.Policy == nil {
		return false
	}
	subject := &policy.Subject{Path: path, Vnode: vnode}
	return r.Policy.Judge(policy.Remove, subject).Verdict != policy.Deny ||
		vnode == policy.RegularFile && r.Policy.Judge(policy.Write, subject).Verdict != policy.Deny
}

// Trusted follows an absolute path, which need not exist. It reports false if the confined
// program could have chosen where the path leads, or what is there.
func (r Run) Trusted(path string) (policy.Resolution, bool) {
	found := policy.Resolve(path, true, host.Lookup)
	return found, found.Err == nil && !r.hasPlantedLink(found) && !r.Writable(found.Path, found.Vnode)
}

// hasPlantedLink reports whether this run, or an earlier one elsewhere, could have made a link on the way.
func (r Run) hasPlantedLink(found policy.Resolution) bool {
	return slices.ContainsFunc(found.Links, func(link policy.Link) bool {
		return r.Writable(link.Path, policy.Symlink) || r.wasWritable(link.Path)
	})
}

// trustedAs returns the physical path of a trusted file of the given kind.
func (r Run) trustedAs(path string, vnode policy.Vnode) (string, bool) {
	found, ok := r.Trusted(path)
	return found.Path, ok && found.Vnode == vnode
}

// allows reports whether the profile allows an action before anything is supplied.
func (r Run) allows(action policy.Action, path string, vnode policy.Vnode) bool {
	return r.Policy != nil && r.Policy.Judge(action, &policy.Subject{Path: path, Vnode: vnode}).Verdict == policy.Allow
}

// tooBroad reports whether a folder is, or holds, one that has all sorts of the user's files.
func (r Run) tooBroad(dir string) bool {
	mixed := []string{
		r.folder("XDG_CONFIG_HOME", ".config"), r.folder("XDG_DATA_HOME", ".local/share"), r.folder("XDG_STATE_HOME", ".local/state"),
		r.cacheStore(), "/etc", "/tmp", "/var/lib", "/var/tmp", "/run", "/proc", "/dev", "/private/etc", "/private/tmp", "/private/var",
	}
	for _, name := range []string{".local/share", "Library", "Desktop", "Documents", "Downloads"} {
		mixed = append(mixed, filepath.Join(r.Home, name))
	}
	return slices.ContainsFunc(mixed, func(path string) bool { return policy.Within(path, dir) })
}
