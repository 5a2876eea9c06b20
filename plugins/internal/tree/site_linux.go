package tree

import (
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

func describeMount(path string) Mount {
	var st unix.Statfs_t
	if unix.Statfs(path, &st) != nil {
		return Mount{}
	}
	return Mount{
		ReadOnly: st.Flags&unix.ST_RDONLY != 0, InMemory: st.Type == unix.TMPFS_MAGIC, Kernel: onKernelFS(path),
		Discards: st.Type == unix.OVERLAYFS_SUPER_MAGIC && isTemporaryOverlay(path),
	}
}

// isTemporaryOverlay knows bubblewrap's --tmp-overlay by its upper folder. Any other overlay may keep its changes.
func isTemporaryOverlay(path string) bool {
	id, err := mountOf(path)
	for _, fields := range mountTable() {
		if err == nil && fields[0] == strconv.FormatUint(id, 10) {
			return strings.Contains(fields[len(fields)-1], ",upperdir=/tmp-overlay-upper-")
		}
	}
	return false
}

// mayBeMounted is false only if this process surely has no mount of a device.
func mayBeMounted(device uint64) bool {
	table := mountTable()
	for _, fields := range table {
		if fields[2] == fmt.Sprintf("%d:%d", unix.Major(device), unix.Minor(device)) {
			return true
		}
	}
	return len(table) == 0
}

// mountTable returns the fields of each of this process's mounts, or nothing if /proc is hidden.
func mountTable() (table [][]string) {
	text, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return nil
	}
	for line := range strings.Lines(string(text)) {
		if fields := strings.Fields(line); len(fields) > 2 {
			table = append(table, fields)
		}
	}
	return table
}
