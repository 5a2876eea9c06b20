//go:build linux

package broker

import (
	"errors"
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
	if theirs, err := c.domains.of(id); err != nil || !theirs.isWithin(c.domain) || !procfs.Descends(id, c.pid) {
		return false
	}
	ours := c.thread.assumed
	if ours == nil || ours.capabilities&(1<<unix.CAP_SYS_PTRACE) != 0 {
		return true
	}
	// The files of a process that is not dumpable are root's. We would read them with
	// CAP_SYS_PTRACE, which the caller lacks.
	var memory unix.Stat_t
	theirs := credentialsIn(status)
	if unix.Stat(procfs.Dir(id)+"/mem", &memory) != nil || uint64(memory.Uid) != theirs.users[effectiveID] {
		return false
	}
	return theirs.users == ours.users && theirs.groups == ours.groups && status.Number("CapPrm", 16)&^ours.capabilities == 0
}

// isCallersOwn reports whether a file is in the caller's directory in /proc. If the
// caller is not dumpable the kernel keeps us out of much of that, and lets it in.
func (c *call) isCallersOwn(o *object) bool {
	pid, _, ok := processOf(o.physical)
	return ok && pid == c.callerPID()
}

// reopenAsCaller opens such a file to read.
func (c *call) reopenAsCaller(o *object, flags int) (int, error) {
	fd, err := c.readAsCaller(o)
	if err != nil {
		return -1, err
	}
	var opened unix.Stat_t
	if unix.Fstat(fd, &opened) != nil || idOf(&opened) != idOf(&o.stat) {
		return -1, unix.EACCES
	}
	if _, err := unix.FcntlInt(uintptr(fd), unix.F_SETFL, flags); err != nil {
		return -1, err
	}
	return unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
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
	if errors.Is(err, unix.EACCES) && c.isCallersOwn(link) {
		var target object
		if target.fd, err = c.pinAsCaller(link.physical, 0); err == nil {
			n, err = unix.Readlinkat(c.descriptors, target.number(), buffer)
		}
	}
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
	} else if o.fd, err = w.hold(unix.Openat(dir, name, unix.O_PATH|unix.O_CLOEXEC, 0)); errors.Is(err, unix.EACCES) && w.isCallersOwn(link) {
		o.fd, err = w.pinAsCaller(link.physical, 0)
	}
	if err == nil {
		err = unix.Fstat(o.fd, &o.stat)
	}
	return o, "", err
}
