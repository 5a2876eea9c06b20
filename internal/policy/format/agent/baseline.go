package agent

import "github.com/sandwitness/sandwitness/internal/policy"

// Filters on the network.
var (
	// AnyHost and Loopback are for [Connect].
	AnyHost  policy.Filter = policy.Address{Remote: true, Protocol: "ip", Port: -1}
	Loopback policy.Filter = policy.Address{Remote: true, Protocol: "ip", Localhost: true, Port: -1}
	// AnyPort is for [Serve].
	AnyPort policy.Filter = policy.Address{Protocol: "ip", Port: -1}
)

// UnixSockets allows the unix sockets whose paths match, or all if the filter is nil.
func (b *Builder) UnixSockets(key Key, paths policy.Filter) {
	b.Allow(key, policy.UnixSocket{Remote: true, Path: paths}, Connect)
	b.Allow(key, policy.UnixSocket{Path: paths}, Serve)
	if b.OS() == "macos" {
		b.Allow(key, policy.SocketIs{Domain: "AF_UNIX", Protocol: -1}, "system-socket")
	}
}

// Services matches Mach services by name.
func Services(names ...string) policy.Filter { return literals("global-name", names) }

// Files matches these paths as they are written, and nothing below them.
func Files(paths ...string) policy.Filter { return literals(policy.PathKey, paths) }

func literals(key string, values []string) (filter policy.Any) {
	for _, value := range values {
		filter = append(filter, policy.Text{Key: key, Match: policy.Literal, Value: value})
	}
	return filter
}

// addBaseline adds what every tool lets any program do, besides files and the network.
func (b *Builder) addBaseline() {
	b.Deny(BuiltIn("what the settings do not allow is denied"), nil, "default")
	key := BuiltIn("any program may do this")
	b.Allow(key, nil, "process-fork", "process-exec*", "sysctl-read")
	b.Allow(key, policy.Target{Name: "same-sandbox"}, "signal")
	if b.OS() != "macos" {
		// The tools use bubblewrap, which leaves these alone. AF_ROUTE, which is netlink, is how a program lists its interfaces.
		b.Allow(key, nil, "file-ioctl", "ipc-sysv*")
		b.Allow(key, policy.SocketIs{Domain: "AF_ROUTE", Protocol: -1}, "system-socket")
		return
	}
	b.Allow(key, nil, "ipc-posix-shm*", "ipc-posix-sem*", "user-preference-read")
	b.Allow(key, Files("/dev/null", "/dev/zero", "/dev/random", "/dev/urandom", "/dev/dtracehelper", "/dev/tty"), "file-ioctl")
	b.Allow(key, Services("com.apple.system.opendirectoryd.libinfo", "com.apple.PowerManagement.control"), "mach-lookup")
	b.Allow(key, literals("iokit-registry-entry-class", []string{"RootDomainUserClient"}), "iokit-open*")
}

// AllowDevices lets the program use the devices that hold no data, whatever the earlier rules say.
// On Linux these are what bubblewrap puts in a new /dev.
func (b *Builder) AllowDevices() {
	key := BuiltIn("any program may use these devices")
	devices := Files("/dev/null", "/dev/tty", "/dev/stdout", "/dev/stderr", "/dev/dtracehelper", "/dev/autofs_nowait")
	if b.OS() != "macos" {
		devices = append(literals(policy.PathKey, []string{"/dev/null", "/dev/tty", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom", "/dev/ptmx"}),
			policy.Text{Key: policy.PathKey, Match: policy.Prefix, Value: "/dev/pts/"})
	}
	b.Allow(key, devices, Read, "file-write-data")
}
