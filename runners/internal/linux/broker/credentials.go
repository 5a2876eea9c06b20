//go:build linux

package broker

import (
	"os"
	"slices"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// credentials are what the kernel checks a thread's access by.
type credentials struct {
	// users and groups are the real, effective, saved and file system ids.
	users, groups [4]uint64
	supplementary []uint64
	capabilities  uint64
}

const realID, effectiveID, fileID = 0, 1, 3

func credentialsIn(status procfs.Status) *credentials {
	found := &credentials{supplementary: status.Numbers("Groups", 10), capabilities: status.Number("CapEff", 16)}
	copy(found.users[:], status.Numbers("Uid", 10))
	copy(found.groups[:], status.Numbers("Gid", 10))
	return found
}

// unsettled credentials equal nobody's, so a thread's are set afresh for its next call.
func unsettled() *credentials { return &credentials{supplementary: []uint64{^uint64(0)}} }

func (a *credentials) equal(b *credentials) bool {
	return b != nil && a.users == b.users && a.groups == b.groups && a.capabilities == b.capabilities &&
		slices.Equal(a.supplementary, b.supplementary)
}

var permitted = sync.OnceValue(func() uint64 {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var data [2]unix.CapUserData
	if unix.Capget(&header, &data[0]) != nil {
		return ^uint64(0)
	}
	return uint64(data[0].Permitted) | uint64(data[1].Permitted)<<32
})

// Privileged reports whether this process has rights that a child could drop,
// and that the broker must then not lend back to it.
func Privileged() bool {
	return permitted() != 0 || os.Getuid() != os.Geteuid() || os.Getgid() != os.Getegid()
}

// impersonate gives a thread, which must be the calling one, the caller's credentials.
func (c *call) impersonate(t *thread) error {
	if !c.diverged.Load() {
		return nil
	}
	status, err := c.callerStatus()
	if err != nil {
		return err
	}
	wanted := credentialsIn(status)
	if wanted.equal(t.assumed) {
		return nil
	}
	t.assumed = unsettled() // should this fail half way
	if err := wanted.assume(); err != nil {
		return c.decline(Event{Operation: "broker"}, unix.EPERM, "the broker cannot take on this process's credentials: "+err.Error())
	}
	t.assumed = wanted
	return nil
}

// assume makes raw calls, which change one thread where Go's change them all.
// The saved ids stay, as the way back.
func (a *credentials) assume() error {
	const keep = ^uintptr(0)
	if err := setCapabilities(permitted()); err != nil {
		return err
	}
	if err := a.assumeGroups(); err != nil {
		return err
	}
	for _, ids := range [...]struct {
		set, setForFiles uintptr
		wanted           [4]uint64
	}{{unix.SYS_SETRESGID, unix.SYS_SETFSGID, a.groups}, {unix.SYS_SETRESUID, unix.SYS_SETFSUID, a.users}} {
		if _, _, errno := unix.RawSyscall(ids.set, uintptr(ids.wanted[realID]), uintptr(ids.wanted[effectiveID]), keep); errno != 0 {
			return errno
		}
		if err := setCapabilities(permitted()); err != nil {
			return err
		}
		// These calls never fail, but return the id that was in force.
		_, _, _ = unix.RawSyscall(ids.setForFiles, uintptr(ids.wanted[fileID]), 0, 0)
		if now, _, _ := unix.RawSyscall(ids.setForFiles, keep, 0, 0); uint64(now) != ids.wanted[fileID] {
			return unix.EPERM
		}
	}
	// Reading the caller takes CAP_SYS_PTRACE. guardProcess keeps it from being lent.
	return setCapabilities(permitted() & (a.capabilities | 1<<unix.CAP_SYS_PTRACE))
}

func (a *credentials) assumeGroups() error {
	current, err := unix.Getgroups()
	if err != nil || slices.EqualFunc(current, a.supplementary, func(x int, y uint64) bool { return uint64(x) == y }) {
		return err
	}
	groups := make([]uint32, len(a.supplementary)+1)
	for i, group := range a.supplementary {
		groups[i] = uint32(group)
	}
	if _, _, errno := unix.RawSyscall(unix.SYS_SETGROUPS, uintptr(len(a.supplementary)), uintptr(unsafe.Pointer(&groups[0])), 0); errno != 0 {
		return errno
	}
	return nil
}

func setCapabilities(effective uint64) error {
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	data := [2]unix.CapUserData{
		{Effective: uint32(effective), Permitted: uint32(permitted())},
		{Effective: uint32(effective >> 32), Permitted: uint32(permitted() >> 32)},
	}
	return unix.Capset(&header, &data[0])
}

// fileUser is the user that the caller opens files as.
func (c *call) fileUser() uint32 {
	if c.thread.assumed != nil {
		return uint32(c.thread.assumed.users[fileID])
	}
	return uint32(os.Geteuid())
}
