package host

import (
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// OwnProcess is what a policy calls the confined process's directory in /proc.
const OwnProcess = "/proc/self"

// Lookup is the policy.PathLookup of this machine. It takes [OwnProcess] for a
// directory, as the link would lead to our process and not to the one in question.
func Lookup(path string) (policy.Vnode, string, error) {
	info, err := os.Lstat(path)
	if err != nil {
		return 0, "", err
	}
	switch info.Mode().Type() {
	case 0:
		return policy.RegularFile, "", nil
	case fs.ModeDir:
		return policy.Directory, "", nil
	case fs.ModeSymlink:
		if path == OwnProcess {
			return policy.Directory, "", nil
		}
		target, err := os.Readlink(path)
		if _, thread, ok := strings.Cut(target, "/"); ok && path == "/proc/thread-self" {
			target = "self/" + thread
		}
		return policy.Symlink, target, err
	case fs.ModeNamedPipe:
		return policy.FIFO, "", nil
	case fs.ModeSocket:
		return policy.SocketFile, "", nil
	case fs.ModeDevice:
		return policy.BlockDevice, "", nil
	case fs.ModeDevice | fs.ModeCharDevice:
		if isTerminal(path) {
			return policy.TTY, "", nil
		}
		return policy.CharacterDevice, "", nil
	default:
		return 0, "", nil
	}
}

// isTerminal goes by a character device's name, because opening one to ask can
// have effects, such as hanging up a serial line.
func isTerminal(path string) bool {
	prefixes := []string{"/dev/tty", "/dev/pts/", "/dev/pty", "/dev/ptmx", "/dev/console", "/dev/cu.", "/dev/cua"}
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(path, prefix) })
}

// LookupFor returns the lookup for predictions about a system, which is Lookup
// for this machine's own. For another, paths are taken as written, but for the
// three links of macOS, for devices such as /dev/null, and for what lies in the realUnder directories.
//
// Those are physical paths on this machine, and are reached as [PhysicalOn] spells them.
func LookupFor(system string, realUnder ...string) policy.PathLookup {
	if system == OS() {
		return Lookup
	}
	foreign := asWritten
	if system == macOS {
		foreign = policy.ForeignMacOS
	}
	seenAs := make([]string, len(realUnder))
	for i, dir := range realUnder {
		seenAs[i] = PhysicalOn(system, dir)
	}
	return func(path string) (policy.Vnode, string, error) {
		for i, dir := range seenAs {
			if rest, ok := strings.CutPrefix(path, dir); ok && dir != "" && (rest == "" || rest[0] == '/') {
				return Lookup(realUnder[i] + rest)
			}
		}
		if device := wellKnownDevice(path); device != 0 {
			return device, "", nil
		}
		return foreign(path)
	}
}

// wellKnownDevice returns the type of a device that every system has, or 0 for any other path.
func wellKnownDevice(path string) policy.Vnode {
	switch path {
	case "/dev/null", "/dev/zero", "/dev/random", "/dev/urandom":
		return policy.CharacterDevice
	case "/dev/tty", "/dev/console":
		return policy.TTY
	}
	return 0
}

func asWritten(string) (policy.Vnode, string, error) { return 0, "", nil }
