package pledge

import (
	"maps"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A Question is something that one can ask a pledge policy about.
type Question struct {
	Actions []policy.Action
	// Like is the SBPL operation that takes the same kind of target.
	Like policy.Operation
}

// questions are called by a probe's name.
var questions = map[string]Question{
	"open_read":    {[]policy.Action{policy.Read}, "file-read-data"},
	"readdir":      {[]policy.Action{policy.Read}, "file-read-data"},
	"access":       {[]policy.Action{policy.Read}, "file-read-data"},
	"stat":         {[]policy.Action{policy.Stat}, "file-read-metadata"},
	"open_write":   {[]policy.Action{policy.Write}, "file-write-data"},
	"create":       {[]policy.Action{policy.Create, policy.Write}, "file-write-data"},
	"truncate":     {[]policy.Action{policy.Truncate}, "file-write-data"},
	"mkdir":        {[]policy.Action{policy.Create}, "file-write-create"},
	"symlink":      {[]policy.Action{policy.Create}, "file-write-create"},
	"unlink":       {[]policy.Action{policy.Remove}, "file-write-unlink"},
	"rmdir":        {[]policy.Action{policy.Remove}, "file-write-unlink"},
	"rename":       {[]policy.Action{policy.RenameFrom}, "file-write-unlink"},
	"link":         {[]policy.Action{policy.LinkFrom}, "file-link"},
	"chmod":        {[]policy.Action{policy.Chmod}, "file-write-mode"},
	"chown":        {[]policy.Action{policy.Chown}, "file-write-owner"},
	"utimes":       {[]policy.Action{policy.SetTimes}, "file-write-times"},
	"spawn":        {[]policy.Action{policy.Fork, policy.Exec}, "process-exec*"},
	"execve":       {[]policy.Action{policy.Exec}, "process-exec*"},
	"fork":         {[]policy.Action{policy.Fork}, "process-fork"},
	"signal":       {[]policy.Action{policy.Signal}, "signal"},
	"map_exec":     {[]policy.Action{policy.MapExec}, "dynamic-code-generation"},
	"tcp_connect":  {[]policy.Action{policy.Connect}, "network-outbound"},
	"udp_send":     {[]policy.Action{policy.Connect}, "network-outbound"},
	"unix_connect": {[]policy.Action{policy.Connect}, "network-outbound"},
	"tcp_bind":     {[]policy.Action{policy.Bind}, "network-bind"},
	"unix_bind":    {[]policy.Action{policy.Bind}, "network-bind"},
	"tcp_listen":   {[]policy.Action{policy.Bind, policy.Listen}, "network-inbound"},
}

// seatbeltNames lets the same question be put to a profile and to a pledge.
var seatbeltNames = map[string]string{
	"file-read-data": "open_read", "file-read-metadata": "stat", "file-write-data": "open_write", "file-write-create": "mkdir",
	"file-write-unlink": "unlink", "file-link": "link", "file-write-mode": "chmod", "file-write-owner": "chown",
	"file-write-times": "utimes", "process-exec": "execve", "process-exec*": "execve", "process-fork": "fork",
	"network-outbound": "tcp_connect", "network-bind": "tcp_bind", "network-inbound": "tcp_listen",
}

// Ask returns the question that a probe's name or an SBPL operation stands for.
func Ask(name string) (Question, bool) {
	if probe, ok := seatbeltNames[name]; ok {
		name = probe
	}
	question, ok := questions[name]
	return question, ok
}

// QuestionNames lists the names that Ask knows.
func QuestionNames() []string {
	return slices.Concat(slices.Sorted(maps.Keys(questions)), slices.Sorted(maps.Keys(seatbeltNames)))
}

// Operations returns what the question needs, in the order that the kernel checks.
func (q Question) Operations() []policy.Operation {
	var promises, veil []policy.Operation
	for _, action := range q.Actions {
		promises, veil = append(promises, needs(action, true, false)...), append(veil, needs(action, false, true)...)
	}
	return append(promises, veil...)
}
