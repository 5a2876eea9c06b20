//go:build linux

package kernelrules

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

const never = newestABI + 1

// socketKinds are named as the gap names them.
var socketKinds = [...]struct {
	name string
	args arguments
}{
	{"TCP", arguments{unix.AF_INET, unix.SOCK_STREAM}},
	{"UDP", arguments{unix.AF_INET6, unix.SOCK_DGRAM | unix.SOCK_CLOEXEC, unix.IPPROTO_UDP}},
	{"ping", arguments{unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_ICMP}},
	{"unix", arguments{unix.AF_UNIX, unix.SOCK_STREAM}},
	{"unix datagram", arguments{unix.AF_UNIX, unix.SOCK_DGRAM}},
}

func gapOf(gaps []Gap, action policy.Action) string {
	for _, gap := range gaps {
		if slices.Contains(gap.Actions, action) {
			return gap.Reason
		}
	}
	return ""
}

func TestWhichSocketsEachKernelLetsBeMade(t *testing.T) {
	const noListen, noWrites = "(deny network-inbound)", "(deny file-write*)"
	const allowOnly = "(deny network-outbound)(allow network-outbound "
	type since = [len(socketKinds)]landlock.ABI
	for rules, want := range map[string]since{
		noWrites:                  {1, 1, 1, 1, 1},
		"(deny network-bind)":     {1, 1, 1, 1, 1},
		"(deny network-outbound)": {1, 10, never, 1, never},

		`(deny network-outbound (remote ip "*:25"))`:         {4, 10, never, 1, 1},
		`(deny network-bind (local udp "*:53"))`:             {1, 10, never, 1, 1},
		`(deny network-bind (literal "/s"))`:                 {1, 1, 1, never, never},
		allowOnly + `(remote udp "*:53"))`:                   {4, 10, never, never, never},
		allowOnly + `(remote udp "*:53"))` + noListen:        {4, 10, never, 9, never},
		allowOnly + `(remote ip) (subpath "/"))` + noListen:  {1, 1, 1, 6, never},
		allowOnly + `(remote ip) (literal "/s"))` + noListen: {1, 1, 1, 9, never},
		`(deny network-outbound (literal "/s"))` + noWrites:  {1, 1, 1, 9, 9},
		`(deny network-outbound (literal "/s"))`:             {1, 1, 1, never, never},
		`(deny network-outbound (literal "@s"))` + noWrites:  {1, 1, 1, never, never},
		`(deny network-outbound (regex #"^@s$"))` + noListen: {1, 1, 1, 6, never},
	} {
		p := compile(t, "(allow default)"+rules)
		for abi := landlock.ABI(1); abi <= newestABI; abi++ {
			f := Kernel(p, abi, nil)
			gap := gapOf(f.Stricter, policy.OpenSocket)
			_, list, _ := strings.Cut(gap, ": ")
			listed := strings.Split(list, ", ")
			for i, kind := range socketKinds {
				made := f.decide(unix.SYS_SOCKET, kind.args) == seccomp.Allow
				said := slices.Contains(listed, kind.name) || slices.Contains(listed, strings.Fields(kind.name)[0])
				if made != (abi >= want[i]) || made == said {
					t.Errorf("%s, ABI %d: a %s socket is made: %v; the gap is %q", rules, abi, kind.name, made, gap)
				}
			}
			if gapOf(f.Looser, policy.Connect) != "" {
				t.Errorf("%s, ABI %d: looser: %v", rules, abi, f.Looser)
			}
			expectOnlyWhatIsKnown(t, f)
		}
	}
}

func expectOnlyWhatIsKnown(t *testing.T, f *Rules) {
	t.Helper()
	if f.abi.SupportedPorts(f.ports) != f.ports || !f.abi.HasScope(f.scopes) || f.files&landlock.ResolveUnix != 0 && f.abi < 9 {
		t.Errorf("ABI %d is asked for files %#x, ports %#x and scopes %#x", f.abi, f.files, f.ports, f.scopes)
	}
}

func TestASocketThatCanMoveIsNotGranted(t *testing.T) {
	dir := testenv.Dir(t)
	socket := filepath.Join(dir, "run", "socket")
	if err := os.Mkdir(filepath.Dir(socket), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := unix.Mknod(socket, unix.S_IFSOCK|0o600, 0); err != nil {
		t.Fatal(err)
	}
	for writable, want := range map[string]bool{testenv.Dir(t): true, dir: false} {
		f := Kernel(compile(t, fmt.Sprintf(`(allow default)(deny network* file-write*)
			(allow network-outbound (literal %q))(allow file-write* (subpath %q))`, socket, writable)), 9, nil)
		if f.granted(socket, landlock.ResolveUnix) != want || f.granted(dir, landlock.ResolveUnix) {
			t.Errorf("with %s writable, the grants are %v", writable, f.grants)
		}
	}
}

func TestBackstopsOfEachKernel(t *testing.T) {
	for abi := landlock.HasRefer; abi <= newestABI; abi++ {
		f := Exact(compile(t, "(allow default)(deny network*)"), abi, false)
		expectOnlyWhatIsKnown(t, f)
		got := [...]bool{f.ports&landlock.ConnectTCP != 0, f.scopes != 0, f.files&landlock.ResolveUnix != 0, f.ports&landlock.ConnectUDP != 0}
		if want := [...]bool{abi >= 4, abi >= 6, abi >= 9, abi >= 10}; got != want {
			t.Errorf("ABI %d holds TCP, abstract names, paths and UDP: %v, want %v", abi, got, want)
		}
		if f = Exact(compile(t, "(allow default)(deny file-write*)"), abi, false); f.ports != 0 || f.scopes != 0 || f.files&landlock.ResolveUnix != 0 {
			t.Errorf("ABI %d holds addresses that the broker does not see", abi)
		}
	}
}
