//go:build linux

package kernelrules

import (
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/linux/seccomp"
)

// answerOpenat2 hands every openat2 to the broker, as its flags are in memory where
// a filter cannot read them. With no broker it gets ENOSYS, and programs use openat.
func (f *Rules) answerOpenat2() {
	if !f.brokered {
		f.Filter.Add(unix.SYS_OPENAT2, seccomp.Fail(unix.ENOSYS))
		return
	}
	f.Filter.Add(unix.SYS_OPENAT2, trap)
	// The kernel lets only the process that opened a file link it by its descriptor,
	// and that may now be the broker.
	const flagsArg = 4
	f.Filter.Add(unix.SYS_LINKAT, trap, seccomp.AnyOf(flagsArg, unix.AT_EMPTY_PATH))
}
