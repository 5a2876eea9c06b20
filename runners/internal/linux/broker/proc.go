//go:build linux

package broker

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/runners/internal/linux/procfs"
)

// public are the entries of a process's directory that anyone may read. The
// kernel guards the rest as it guards ptrace, but would check us, not the caller.
var public = []string{
	"", "cgroup", "children", "cmdline", "comm", "cpuset", "gid_map", "limits", "loginuid", "mountinfo", "mounts", "net",
	"oom_adj", "oom_score", "oom_score_adj", "sched", "schedstat", "sessionid", "stat", "statm", "status", "task", "uid_map",
}

// processOf splits a path under /proc/PID.
func processOf(physical string) (pid int, rest string, ok bool) {
	rest, ok = strings.CutPrefix(physical, "/proc/")
	if !ok {
		return 0, "", false
	}
	number, rest, _ := strings.Cut(rest, "/")
	pid, err := strconv.Atoi(number)
	return pid, rest, err == nil
}

// withoutThread drops the task/TID that a path in a process's directory may start with.
func withoutThread(rest string) string {
	if inTask, ok := strings.CutPrefix(rest, "task/"); ok {
		_, rest, _ = strings.Cut(inTask, "/")
	}
	return rest
}

// guardProcess refuses what is private to a process that the caller could not trace.
func (c *call) guardProcess(o *object, writing bool) error {
	if unix.Major(o.stat.Dev) != 0 {
		return nil
	}
	var fs unix.Statfs_t
	if err := unix.Fstatfs(o.fd, &fs); err != nil || fs.Type != unix.PROC_SUPER_MAGIC {
		return err
	}
	event := Event{Operation: "process-info*", Subject: policy.Subject{Path: o.physical}}
	if o.physical != "/proc" && !strings.HasPrefix(o.physical, "/proc/") {
		return c.decline(event, unix.EACCES, "the broker cannot tell whose files these are, as they are not under /proc")
	}
	pid, rest, ok := processOf(o.physical)
	name, _, _ := strings.Cut(withoutThread(rest), "/")
	if !ok || !writing && slices.Contains(public, name) || c.mayTrace(pid) {
		return nil
	}
	return c.decline(event, unix.EACCES, "it is private to a process that is outside the sandbox, or has other credentials")
}

func (c *call) mayTrace(id int) bool {
	status, err := procfs.ReadStatus(id)
	if err != nil {
		return false
	}
	if int(status.Number("Tgid", 10)) == c.callerPID() {
		return true
	}
	// A process in a Landlock domain of its own may not trace those outside it.
	if rulesets, err := c.rulesets(); err != nil || len(rulesets) > 0 || !procfs.Descends(id, c.pid) {
		return false
	}
	ours := c.thread.assumed
	if ours == nil || ours.capabilities&(1<<unix.CAP_SYS_PTRACE) != 0 {
		return true
	}
	theirs := credentialsIn(status)
	return theirs.users == ours.users && theirs.groups == ours.groups && status.Number("CapPrm", 16)&^ours.capabilities == 0
}

// isOwnDescriptors reports whether o is the fd directory of a caller that we stand
// in for. After a change of user it is root's, yet the kernel lets its process in.
func (c *call) isOwnDescriptors(o *object) bool {
	pid, rest, ok := processOf(o.physical)
	return ok && c.thread.assumed != nil && withoutThread(rest) == "fd" && pid == c.callerPID()
}

// openInOwnDescriptors opens one name in such a directory, whatever its mode.
func (c *call) openInOwnDescriptors(dir int, name string, flags int) (fd int, err error) {
	err = c.actOn(func(t *thread) error {
		if err := t.assumed.lend(1 << unix.CAP_DAC_READ_SEARCH); err != nil {
			return err
		}
		fd, err = unix.Openat(dir, name, flags|unix.O_NOFOLLOW, 0)
		if kept := t.assumed.lend(0); kept != nil {
			t.assumed = unsettled()
			_, _ = c.hold(fd, err)
			return kept
		}
		return err
	})
	return fd, err
}

// linkText reads a link as the caller would.
func (c *call) linkText(link *object) (string, error) {
	switch link.physical {
	case "/proc/self":
		return strconv.Itoa(c.callerPID()), nil
	case "/proc/thread-self":
		return fmt.Sprintf("%d/task/%d", c.callerPID(), c.tid), nil
	}
	if err := c.guardProcess(link, false); err != nil {
		return "", err
	}
	buffer := c.thread.buffer[:]
	n, err := unix.Readlinkat(link.fd, "", buffer)
	if err != nil {
		return "", err
	}
	if n == 0 {
		return "", unix.ENOENT
	}
	return string(buffer[:n]), nil
}

// throughProc is through for a link in /proc.
func (w *walk) throughProc(dir int, name string, link *object) (object, string, error) {
	pid, rest, magic := processOf(link.physical)
	if !magic {
		text, err := w.linkText(link)
		return object{}, text, err
	}
	if err := w.guardProcess(link, false); err != nil {
		return object{}, "", err
	}
	var o object
	var err error
	number, isDescriptor := strings.CutPrefix(withoutThread(rest), "fd/")
	if theirs, notNumber := strconv.Atoi(number); isDescriptor && notNumber == nil && pid == w.callerPID() {
		o.fd, err = w.descriptor(theirs)
		o.own = true
	} else {
		o.fd, err = w.hold(unix.Openat(dir, name, unix.O_PATH|unix.O_CLOEXEC, 0))
	}
	if err == nil {
		err = unix.Fstat(o.fd, &o.stat)
	}
	return o, "", err
}
