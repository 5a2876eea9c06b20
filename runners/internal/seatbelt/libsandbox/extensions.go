//go:build darwin || linux

package libsandbox

import (
	"fmt"
	"strings"
	"syscall"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"
)

// IssueFile returns a token of a class for a file, if this process's profile allows that.
func (l *Library) IssueFile(class, path string) (string, error) {
	if strings.Contains(class+path, "\x00") {
		return "", failure("sandbox_extension_issue_file", syscall.EINVAL)
	}
	var memory arguments
	defer memory.Unpin()
	const noFlags = 0
	token, errno := l.callWide(l.issueFile, memory.text(class), memory.text(path), noFlags)
	if token == 0 {
		return "", failure("sandbox_extension_issue_file", errno)
	}
	defer purego.SyscallN(l.free, token)
	return unix.BytePtrToString(at[byte](token)), nil
}

// Consume gives this process what a token grants. Zero is a handle like any other.
func (l *Library) Consume(token string) (handle int64, err error) {
	if strings.Contains(token, "\x00") {
		return 0, failure("sandbox_extension_consume", syscall.EINVAL)
	}
	var memory arguments
	defer memory.Unpin()
	result, errno := l.callWide(l.consume, memory.text(token))
	if int64(result) == -1 {
		return 0, failure("sandbox_extension_consume", errno)
	}
	return int64(result), nil
}

// Release gives up what Consume gave.
func (l *Library) Release(handle int64) error {
	if rc, errno := l.call(l.release, uintptr(handle)); rc != 0 {
		return failure("sandbox_extension_release", errno)
	}
	return nil
}

func failure(function string, errno syscall.Errno) error {
	if errno == 0 {
		return fmt.Errorf("%s failed, and gives no reason", function)
	}
	return fmt.Errorf("%s: %w", function, errno)
}
