//go:build linux

package kernelrules

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

const newestABI landlock.ABI = 11

func compile(t *testing.T, rules string) *policy.Policy {
	t.Helper()
	profile, err := sbpl.Compile([]sbpl.Source{{Name: "test.sb", Text: []byte("(version 1)" + rules)}}, sbpl.Options{OS: "linux"})
	if err != nil {
		t.Fatal(err)
	}
	return profile.Policy
}

func limitingEverything(t *testing.T) *Rules {
	return Exact(compile(t, "(deny default)(deny file-map-executable)"), newestABI, true)
}

type arguments = [6]uint64

func (f *Rules) decide(number uint32, args arguments) seccomp.Result {
	return f.Filter.Decide(number, &args, os.Getpid)
}

// matchesIn returns the groups of each match of a pattern in a file.
func matchesIn(t *testing.T, file, pattern string) [][]string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return regexp.MustCompile(pattern).FindAllStringSubmatch(string(text), -1)
}

// systemCalls returns the number of each call that x/sys knows on an architecture.
func systemCalls(t *testing.T, arch string) map[string]uint32 {
	t.Helper()
	dir, err := exec.Command(testenv.Program(t, "go"), "list", "-f", "{{.Dir}}", "golang.org/x/sys/unix").Output()
	if err != nil {
		t.Fatalf("go list: %v", err)
	}
	file := filepath.Join(strings.TrimSpace(string(dir)), "zsysnum_linux_"+arch+".go")
	numbers := map[string]uint32{}
	for _, match := range matchesIn(t, file, `SYS_(\w+) += (\d+)`) {
		number, _ := strconv.Atoi(match[2])
		numbers[strings.ToLower(match[1])] = uint32(number)
	}
	if len(numbers) < 300 {
		t.Fatalf("%s names only %d calls", file, len(numbers))
	}
	return numbers
}

// partlyShut are the side doors that are shut only for some arguments, with one such form.
var partlyShut = map[uint32]arguments{
	unix.SYS_UNSHARE:    {unix.CLONE_NEWUSER},
	unix.SYS_SECCOMP:    {unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER},
	unix.SYS_SETSOCKOPT: {0, unix.SOL_IP, unix.IP_OPTIONS},
	unix.SYS_SETRLIMIT:  {calls.DomainLimit},
}

func reasonsToLetThrough(name string) (reasons []string) {
	for _, group := range unjudged {
		for listed := range strings.FieldsSeq(group.names) {
			if listed == name {
				reasons = append(reasons, "unjudged, as "+group.reason)
			}
		}
	}
	return reasons
}

// accountsOf lists all that is said of a call of this architecture. Side doors are
// read from the filter, so one that is listed and not shut does not count.
func accountsOf(f *Rules, name string, number uint32) (accounts []string) {
	for _, c := range calls.All() {
		if c.Number == number {
			accounts = append(accounts, "governed")
		}
	}
	switch {
	case calls.Withheld[number] != "":
		accounts = append(accounts, "withheld")
	case len(accounts) == 0 && f.decide(number, partlyShut[number]).Errno() != 0:
		accounts = append(accounts, "shut")
	}
	return append(accounts, reasonsToLetThrough(name)...)
}

func TestEveryCallIsAccountedForOnce(t *testing.T) {
	f := limitingEverything(t)
	for name, number := range systemCalls(t, runtime.GOARCH) {
		if accounts := accountsOf(f, name, number); len(accounts) != 1 {
			t.Errorf("%s is accounted for as %q; it must be exactly one of governed (calls.All), shut (a side door), "+
				"withheld (calls.Withheld) and unjudged", name, accounts)
		}
		if number > calls.Newest {
			t.Errorf("%s is past calls.Newest; account for it, and raise that", name)
		}
	}
}

// The tables are compiled for one architecture. They serve arm64 too if each of its
// calls is one of amd64's, and in no table that only amd64 has.
func TestArm64HasNoCallOfItsOwn(t *testing.T) {
	amd64, arm64 := systemCalls(t, "amd64"), systemCalls(t, "arm64")
	for name := range arm64 {
		if _, shared := amd64[name]; !shared && len(reasonsToLetThrough(name)) != 1 {
			t.Errorf("arm64's %s is not accounted for", name)
		}
	}
	for _, match := range matchesIn(t, "../calls/legacy_amd64.go", `unix\.SYS_(\w+)[,}]`) {
		if _, shared := arm64[strings.ToLower(match[1])]; shared {
			t.Errorf("arm64 has %s too, and only amd64's table lists it", match[1])
		}
	}
	for _, group := range unjudged {
		for name := range strings.FieldsSeq(group.names) {
			if amd64[name] == 0 && arm64[name] == 0 {
				t.Errorf("%s is listed as unjudged, and is no system call", name)
			}
		}
	}
}

// A refusal in exact mode goes in the log, where it must explain itself.
func TestEverySideDoorHasANameAndAReason(t *testing.T) {
	f := limitingEverything(t)
	for name, number := range systemCalls(t, runtime.GOARCH) {
		if result := f.decide(number, partlyShut[number]); result.Errno() != 0 && (result.Call != name || result.Reason == "") {
			t.Errorf("%s is logged as %q, with the reason %q", name, result.Call, result.Reason)
		}
	}
}

func TestEveryGovernedCallIsTrapped(t *testing.T) {
	// Each argument is 1, which is no null pointer, but where the filter looks for more.
	forms := map[uint32]arguments{
		unix.SYS_FCNTL:     {1, unix.F_SETOWN},
		unix.SYS_MMAP:      {1, 1, unix.PROT_EXEC},
		unix.SYS_PRCTL:     {unix.PR_CAPBSET_DROP},
		unix.SYS_SOCKET:    {unix.AF_NETLINK},
		unix.SYS_PRLIMIT64: {1, unix.RLIMIT_CPU, 1},
	}
	forms[unix.SYS_SOCKETPAIR] = forms[unix.SYS_SOCKET]
	f := limitingEverything(t)
	for _, c := range calls.All() {
		args, particular := forms[c.Number]
		if !particular {
			args = arguments{1, 1, 1, 1, 1, 1}
		}
		if result := f.decide(c.Number, args); result != seccomp.Trap {
			t.Errorf("call %d, of kind %d, gets %v", c.Number, c.Kind, result)
		}
	}
}

func TestMappingIsTrappedOnlyWhenARuleNamesIt(t *testing.T) {
	library := arguments{0, 1, unix.PROT_READ | unix.PROT_EXEC, unix.MAP_PRIVATE}
	if result := Exact(compile(t, "(deny default)"), newestABI, false).decide(unix.SYS_MMAP, library); result != seccomp.Allow {
		t.Errorf("loading a library gets %v", result)
	}
}

func TestARuleAboutASideDoorIsListedAsStricter(t *testing.T) {
	for rules, listed := range map[string]bool{
		"(deny default)(allow file-chroot)": true, "(allow default)(deny file-chroot)": true,
		"(allow default)(allow file-chroot (with report))": false, "(deny default)": false,
	} {
		f := Exact(compile(t, rules), newestABI, false)
		if got := slices.ContainsFunc(f.Stricter, func(g Gap) bool { return g.Operation == "file-chroot" }); got != listed {
			t.Errorf("under %s, the gaps are %v", rules, f.Stricter)
		}
	}
}
