package process

import (
	"bytes"
	"fmt"
	"os"
)

// Traced reports whether a debugger is attached to a process's first thread.
func Traced(pid int) (bool, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	return err == nil && !bytes.Contains(status, []byte("\nTracerPid:\t0\n")), err
}
