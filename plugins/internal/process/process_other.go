//go:build !linux

package process

import (
	"os"
	"os/exec"
	"syscall"
	"time"
)

func pointAtSelf(cmd *exec.Cmd, _ bool) (_ *os.File, err error) {
	cmd.Path, err = os.Executable()
	return nil, err
}

// SealDescriptors keeps inherited descriptors from the programs we start. No one
// call does that here, so it covers the numbers that shells use.
func SealDescriptors() {
	for fd := RequestFD; fd < 1024; fd++ {
		syscall.CloseOnExec(fd)
	}
}

// FollowParent ends our process group once our parent has died.
func FollowParent() {
	parent := os.Getppid()
	go func() {
		for os.Getppid() == parent {
			time.Sleep(200 * time.Millisecond)
		}
		_ = syscall.Kill(0, syscall.SIGKILL) // the policy may refuse
		os.Exit(1)
	}()
}

func startTiedToUs(cmd *exec.Cmd) (func(), error) {
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return func() {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // the group may be empty
	}, nil
}
