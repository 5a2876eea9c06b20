//go:build linux

package procfs

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Stat is where a process stands among others.
type Stat struct {
	// State is a letter, such as T for stopped, or t for stopped while traced.
	State                  byte
	Parent, Group, Session int
	// Terminal is the device number of its controlling terminal, or zero.
	Terminal uint64
	// Forked is set until it first executes a program.
	Forked bool
}

// IsStopped reports whether a signal or a tracer has stopped the process.
func (s Stat) IsStopped() bool { return s.State == 'T' || s.State == 't' }

// ReadStat reads the stat file of a process or thread.
func ReadStat(id int) (Stat, error) {
	text, err := read(Dir(id) + "/stat")
	if err != nil {
		return Stat{}, err
	}
	var stat Stat
	var foreground, flags int
	var terminal int32
	// The fields follow the name, which may hold anything.
	fields := string(text[bytes.LastIndexByte(text, ')')+1:])
	_, err = fmt.Sscanf(fields, " %c %d %d %d %d %d %d", &stat.State, &stat.Parent, &stat.Group, &stat.Session, &terminal, &foreground, &flags)
	const forkNoExec = 0x40 // PF_FORKNOEXEC
	stat.Forked = flags&forkNoExec != 0
	stat.Terminal = uint64(uint32(terminal))
	return stat, err
}

// Descends reports whether a process or thread is below ancestor in the tree.
func Descends(id, ancestor int) bool {
	for id > 1 {
		stat, err := ReadStat(id)
		if err != nil {
			return false
		}
		if id = stat.Parent; id == ancestor {
			return true
		}
	}
	return false
}

// Name returns a process's short name, or "" if it is gone.
func Name(pid int) string {
	name, _ := read(Dir(pid) + "/comm")
	return strings.TrimSuffix(string(name), "\n")
}

// Numbered returns the entries of a directory that are numbers: the processes
// in /proc, or the descriptors in /proc/self/fd.
func Numbered(dir string) ([]int, error) {
	entries, err := os.ReadDir(dir)
	var numbers []int
	for _, entry := range entries {
		if n, err := strconv.Atoi(entry.Name()); err == nil {
			numbers = append(numbers, n)
		}
	}
	return numbers, err
}

// PidOf returns the process that a pidfd of ours stands for, or zero.
func PidOf(pidfd int) int {
	info, _ := read("/proc/self/fdinfo/" + strconv.Itoa(pidfd))
	return int(Status(info).Number("Pid", 10))
}

// Sysctl returns a number from /proc/sys, and whether there is one.
func Sysctl(name string) (int, bool) {
	text, _ := read("/proc/sys/" + name)
	n, err := strconv.Atoi(strings.TrimSpace(string(text)))
	return n, err == nil
}

// LoaderBase returns where a process's dynamic loader is mapped, or zero.
func LoaderBase(id int) uint64 {
	const entrySize, atBase = 16, 7
	vector, _ := read(Dir(id) + "/auxv")
	for ; len(vector) >= entrySize; vector = vector[entrySize:] {
		if binary.NativeEndian.Uint64(vector) == atBase {
			return binary.NativeEndian.Uint64(vector[8:])
		}
	}
	return 0
}

// Limit returns one of a process's resource limits.
func Limit(id, resource int) (limit unix.Rlimit, err error) {
	if err = unix.Prlimit(id, resource, nil, &limit); !errors.Is(err, unix.EPERM) {
		return limit, err
	}
	// prlimit refuses if the process's real and effective ids differ, but anyone may read
	// this table. After its heading it has a line for each resource, in their order.
	const nameWidth = 26
	table, _ := read(Dir(id) + "/limits")
	lines := strings.Split(string(table), "\n")[1:]
	if resource >= len(lines) || len(lines[resource]) < nameWidth {
		return limit, unix.ESRCH // the table of a process that has ended is empty
	}
	values := strings.ReplaceAll(lines[resource][nameWidth:], "unlimited", strconv.FormatUint(unix.RLIM_INFINITY, 10))
	_, err = fmt.Sscan(values, &limit.Cur, &limit.Max)
	return limit, err
}
