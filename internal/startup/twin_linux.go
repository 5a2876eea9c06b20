package startup

import "syscall"

// A Twin is a second copy of this program, forked before Go's runtime started. The two
// then start side by side, which is quicker than one executing the other.
//
// A binary has one only if it is linked with
//
//	-ldflags=-E=sandwitness_twin_entry
//
// and only if its arguments look like a run of sandwitness-exec in the default mode: there
// are at least two, the first is a flag, and none begins like --enforce. It also has none
// if a standard stream is closed, or if the kernel refuses.
type Twin struct {
	// PID is the copy's in the original, and 0 in the copy.
	PID int
	// Socket leads to the other process, and is closed on exec.
	Socket int
}

// These are set by the entry point.
var (
	hasTwin bool
	twinPID int
	// twinSockets has the original's end, and then the copy's.
	twinSockets [2]int32
)

// IsTwin reports whether this process is the copy.
func IsTwin() bool { return hasTwin && twinPID == 0 }

// TakeTwin hands over the connection between the two processes, once.
func TakeTwin() (Twin, bool) {
	if !hasTwin {
		return Twin{}, false
	}
	ours, theirs := twinSockets[0], twinSockets[1]
	if IsTwin() {
		ours, theirs = theirs, ours
	}
	hasTwin = false
	syscall.Close(int(theirs))
	return Twin{PID: twinPID, Socket: int(ours)}, true
}

// DismissTwin ends and reaps a copy that has not been taken.
func DismissTwin() {
	if twin, ok := TakeTwin(); ok && twin.PID != 0 {
		_ = syscall.Kill(twin.PID, syscall.SIGKILL) // it is ours until it is reaped
		_, _ = syscall.Wait4(twin.PID, nil, 0, nil)
		syscall.Close(twin.Socket)
	}
}
