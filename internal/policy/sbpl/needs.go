package sbpl

import "github.com/sandwitness/sandwitness/internal/policy"

// actionNeeds lists the operations that Seatbelt checks for each action.
var actionNeeds = [policy.ActionCount][]policy.Operation{
	policy.Lookup:       {"file-test-existence"},
	policy.Follow:       {"file-read-metadata"},
	policy.Exists:       {"file-test-existence"},
	policy.Stat:         {"file-read-metadata"},
	policy.Read:         {"file-read-data"},
	policy.Write:        {"file-write-data"},
	policy.Truncate:     {"file-write-data"},
	policy.Create:       {"file-write-create"},
	policy.Reopen:       nil,
	policy.Mknod:        {"file-write-create"},
	policy.Remove:       {"file-write-unlink"},
	policy.RenameFrom:   {"file-write-unlink"},
	policy.RenameTo:     {"file-write-create"},
	policy.LinkFrom:     {"file-read-data", "file-write-data", "file-link"},
	policy.LinkTo:       {"file-write-create"},
	policy.Chmod:        {"file-write-mode"},
	policy.SetID:        {"file-write-setugid"},
	policy.Chown:        {"file-write-owner"},
	policy.SetTimes:     {"file-write-times"},
	policy.SetFlags:     {"file-write-flags"},
	policy.ReadXattr:    {"file-read-xattr"},
	policy.WriteXattr:   {"file-write-xattr"},
	policy.Ioctl:        {"file-ioctl"},
	policy.Exec:         {"process-exec*"},
	policy.Interpreter:  {"process-exec-interpreter"},
	policy.MapExec:      nil,
	policy.MapFile:      {"file-map-executable"},
	policy.Fork:         {"process-fork"},
	policy.Signal:       {"signal"},
	policy.OpenSocket:   nil,
	policy.SystemSocket: {"system-socket"},
	policy.Connect:      {"network-outbound"},
	policy.Bind:         {"network-bind"},
	policy.Listen:       {"network-inbound"},
	policy.ReadSysctl:   {"sysctl-read"},
	policy.WriteSysctl:  {"sysctl-write"},
	policy.MachLookup:   {"mach-lookup"},
	policy.SharedMemory: {"ipc-sysv-shm"},
	policy.Semaphore:    {"ipc-sysv-sem"},
	policy.MessageQueue: {"ipc-sysv-msg"},
	policy.Reshape:      {"file-chroot", "file-mount", "file-unmount", "file-mknod"},
}

func needs(action policy.Action) []policy.Operation { return actionNeeds[action] }

// implied are the rules that Apple loads ahead of every profile.
var implied = []*policy.Rule{
	{Verdict: policy.Allow, Operation: "signal", Filter: policy.Target{Name: "self"}, Text: "(allow signal (target self)) ; built in"},
	{Verdict: policy.Allow, Operation: "mach-task-name", Filter: policy.Target{Name: "self"}, Text: "(allow mach-task-name (target self)) ; built in"},
}
