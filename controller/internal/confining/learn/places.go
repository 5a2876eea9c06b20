package learn

import (
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// Places are the physical paths of HOME, CWD and TMPDIR, by those names.
type Places map[string]string

// credentials are relative to a home directory.
var credentials = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc",
	".password-store", ".config/gcloud", ".config/gh", ".local/share/keyrings", ".cargo/credentials.toml", "Library/Keychains",
}

var systemCredentials = []string{"/etc/shadow", "/etc/ssh", "/etc/ssl/private", "/etc/pki/tls/private", "/Library/Keychains"}

// shared directories hold the files of many programs or people, as does each
// directory right under the root.
var shared = []string{
	"/home/*", "/Users/*", "/usr/local", "/usr/share", "/var/*", "/private/*", "/private/var/*", "/run/user", "/run/user/*", "/dev/*", "/proc/*",
}

var sharedInHome = []string{"/.config", "/.cache", "/.local", "/.local/share", "/.local/state", "/Library", "/Library/Caches", "/Library/Application Support"}

func appendNew[T comparable](list []T, item T) []T {
	if slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// split returns the parameter that a path is best spelled from, and the rest.
func (p Places) split(name string) (param, rest string) {
	rest = name
	for _, candidate := range []string{"HOME", "TMPDIR", "CWD"} {
		dir := p[candidate]
		if candidate == "CWD" && policy.Within(p["HOME"], dir) {
			continue
		}
		if dir != "/" && policy.Within(name, dir) && len(name)-len(dir) < len(rest) {
			param, rest = candidate, name[len(dir):]
		}
	}
	return param, rest
}

var sharedTemporary = []string{"/tmp", "/var/tmp", "/private/tmp", "/dev/shm"}

func (p Places) isTemporary(dir string) bool {
	return dir == p["TMPDIR"] || slices.Contains(sharedTemporary, dir)
}

// shown spells a path for a note or a comment, without the user's name.
func (p Places) shown(name string) string {
	param, rest := p.split(name)
	return map[string]string{"HOME": "~", "CWD": ".", "TMPDIR": "$TMPDIR"}[param] + strings.Join(p.splitAtUser(rest), "$USER")
}

func (p Places) shownGrant(g grant) string { return p.shown(g.path) + string(g.shape) }

// exposes reports whether the paths that start with prefix include the home
// directory or a well-known credential.
func (p Places) exposes(prefix string) bool {
	guarded := append([]string{p["HOME"]}, systemCredentials...)
	for _, name := range credentials {
		guarded = append(guarded, p["HOME"]+"/"+name)
		if target, err := filepath.EvalSymlinks(p["HOME"] + "/" + name); err == nil {
			guarded = append(guarded, target)
		}
	}
	return slices.ContainsFunc(guarded, func(name string) bool { return strings.HasPrefix(name+"/", prefix) })
}

// mayWiden reports whether a directory may be granted whole.
func (p Places) mayWiden(dir string) bool {
	if dir == "/" || p.exposes(dir+"/") || p.isTemporary(dir) {
		return false
	}
	if rest, ok := strings.CutPrefix(dir, p["HOME"]); ok && slices.Contains(sharedInHome, rest) {
		return false
	}
	isShared := path.Dir(dir) == "/" || slices.ContainsFunc(shared, func(pattern string) bool {
		matches, _ := path.Match(pattern, dir) // The patterns are well formed.
		return matches
	})
	// A shared directory such as /srv may be the project itself, but another user's home never is.
	isProject := dir == p["CWD"] && !policy.Within(dir, "/home") && !policy.Within(dir, "/Users")
	if isShared && !isProject {
		return false
	}
	return policy.Within(dir, "/usr") || !holdsCredentials(dir)
}

// mayWidenOrIsTemporary is for unveil and for programs, where a prefix in a temporary directory cannot be named.
func (p Places) mayWidenOrIsTemporary(dir string) bool {
	return p.mayWiden(dir) || p.isTemporary(dir) && !p.exposes(dir+"/")
}

func isCredential(name string) bool {
	return slices.ContainsFunc(credentials, func(c string) bool {
		above, found := strings.CutSuffix(name, c)
		return found && strings.HasSuffix(above, "/")
	})
}

// holdsCredentials searches a directory, as credentials are kept outside the home too.
func holdsCredentials(dir string) (found bool) {
	_ = filepath.WalkDir(dir, func(name string, _ fs.DirEntry, _ error) error { // What cannot be listed is passed over.
		if found = isCredential(name); found {
			return fs.SkipAll
		}
		return nil
	})
	return found
}
