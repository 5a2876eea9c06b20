package summary

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

// A weight says how likely a denial is to have changed what the program did.
type weight uint8

const (
	probe weight = iota // only counted
	minor               // told only after a failure, and last
	major
)

// Programs try these as a matter of course, and do without them.
var (
	probedFolders = []string{"/proc", "/sys"}
	probedSockets = []string{"/run/nscd", "/var/run/nscd", "/run/systemd/userdb", "/run/systemd/journal", "/var/lib/sss/pipes", "/dev/log"}
	// optionalSettings are found in /etc, or with a dot in the home.
	optionalSettings = []string{
		"bashrc", "bash.bashrc", "bash_profile", "bash_login", "bash_logout", "profile", "profile.d", "zshrc", "zshenv", "zprofile", "zsh",
		"inputrc", "editrc", "terminfo", "curlrc", "wgetrc", "lesskey", "locale.alias", "localtime", "timezone", "machine-id",
		"os-release", "lsb-release", "debian_version", "gai.conf", "host.conf", "nsswitch.conf", "selinux", "gnutls", "gcrypt",
	}
	// logins are tried before each request, whether or not the server wants them.
	logins = []string{".netrc", ".npmrc", ".yarnrc", ".pypirc", ".git-credentials"}
)

func (r *Run) weigh(d *Denial) weight {
	name := d.Subject.Path
	switch need := d.need(); {
	case d.Fatal, d.wantsNamespace():
		return major
	case r.isProbe(d) && (!r.commandNames(name) || isOfProcess(name)):
		return probe
	case d.Rule == nil, need == toOther:
		return minor
	case d.Action == policy.Connect && name == "" && d.Subject.Socket.IsDatagram() && d.Subject.Socket.Remote.Port() != hosts.DNSPort:
		return minor // getaddrinfo connects a UDP socket to each of its answers, only to sort them.
	case need != toRead:
		return major
	case d.Action != policy.Read && d.Action != policy.Lookup, slices.Contains(logins, path.Base(name)):
		return minor
	case isWithinAny(name, "/etc", "/usr", "/var/lib", "/run", "/dev") && !isWithinAny(name, r.Home, r.Dir):
		return minor
	case d.Subject.Vnode == policy.Directory && policy.Within(r.Dir, name):
		return minor // Tools list the folders above the project, in search of its root.
	}
	return major
}

// wantsNamespace is true when another sandbox tries to start inside this one. No rule can allow
// that, and what else such a sandbox is denied is only a symptom.
func (d *Denial) wantsNamespace() bool {
	return d.Rule == nil && d.Subject.NameKind == "call-name" && (d.Subject.Name == "clone" || d.Subject.Name == "unshare")
}

func (r *Run) isProbe(d *Denial) bool {
	name := d.Subject.Path
	isGoTelemetry := name == path.Join(r.Home, ".config/go") || policy.Within(name, path.Join(r.Home, ".config/go/telemetry"))
	switch d.need() {
	case toRead:
		isMissing := d.Subject.Vnode == 0
		return isMissing || isGoTelemetry || isWithinAny(name, probedFolders...) || r.isOptionalSetting(name)
	case toWrite:
		isHistory := path.Dir(name) == r.Home && strings.Contains(path.Base(name), "_history")
		return isGitProbe(d) || isHistory || isGoTelemetry || strings.Contains(name+"/", "/__pycache__/") || name == "/proc/self/coredump_filter"
	case toConnect:
		return isWithinAny(name, probedSockets...)
	case toOther:
		isNetlink := d.Subject.Socket != nil && d.Subject.Socket.Domain == "AF_ROUTE" // the model's name for it
		return isNetlink || d.Action == policy.ReadSysctl || isWithinAny(name, probedFolders...)
	}
	return false
}

// gitObject matches a loose object, or a file of a pack.
var gitObject = regexp.MustCompile(`/objects/([0-9a-f]{2}/[0-9a-f]{38,}|pack/pack-[^/]+|info/[^/]+)$`)

// isGitProbe is true when git tries to remove the folders above a file that it has deleted,
// or to link an object that it can also copy.
func isGitProbe(d *Denial) bool {
	switch d.Action {
	case policy.Remove:
		return d.Program == "git" && d.Subject.Vnode == policy.Directory && path.Base(d.Subject.Path) == ".git"
	case policy.LinkFrom:
		return d.Program == "git" && gitObject.MatchString(d.Subject.Path)
	}
	return false
}

func (r *Run) isOptionalSetting(name string) bool {
	rest, found := strings.CutPrefix(name, "/etc/")
	if !found {
		rest, found = strings.CutPrefix(name, r.Home+"/.")
	}
	first, _, _ := strings.Cut(rest, "/")
	return found && slices.Contains(optionalSettings, first)
}

// commandNames reports whether the user asked for a file, which is then no probe.
func (r *Run) commandNames(name string) bool {
	return name != "" && slices.ContainsFunc(r.Command, func(word string) bool {
		return strings.HasSuffix(word, name) || strings.Contains(word, name+" ") || path.Join(r.Dir, word) == name
	})
}

// isOfProcess reports whether a path is in one process's /proc folder. No rule would fit the next run's process.
func isOfProcess(name string) bool {
	rest, isInProc := strings.CutPrefix(name, "/proc/")
	return isInProc && rest != "" && unicode.IsDigit(rune(rest[0]))
}

func isWithinAny(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return policy.Within(name, folder) })
}
