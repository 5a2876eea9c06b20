package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// offlineCopy returns the command that runs this program in a new network namespace.
// Root needs no user namespace for that, so firejail, which is setuid, still works there.
func offlineCopy(args []string) (*exec.Cmd, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if os.Getuid() != 0 {
		return exec.Command("bwrap", append([]string{"--dev-bind", "/", "/", "--unshare-net", "--die-with-parent", self}, args...)...), nil
	}
	cmd := exec.Command(self, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	return cmd, nil
}

// leaveRoot brings the loopback up, gives the folder to the account, and becomes that account.
func leaveRoot(dir string) error {
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("bringing up the loopback: %w", err)
	}
	who, err := user.Lookup(*account)
	if err != nil {
		return fmt.Errorf("-user: %w", err)
	}
	uid, uidErr := strconv.Atoi(who.Uid)
	gid, gidErr := strconv.Atoi(who.Gid)
	if uidErr != nil || gidErr != nil || uid == 0 {
		return fmt.Errorf("-user: %s is not an ordinary user", *account)
	}
	return errors.Join(os.Chown(dir, uid, gid), syscall.Setgroups(nil), syscall.Setgid(gid), syscall.Setuid(uid))
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}
