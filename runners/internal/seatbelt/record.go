package seatbelt

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// Reporting is a profile that allows everything and reports it. The tag, of
// letters and digits, tells its records from those of other sandboxes.
func Reporting(tag string) string {
	// The default is given only once, as a second rule for it might not replace the first one's modifiers.
	reported := syntax.Rule(policy.Allow, "default", "(with report)", syntax.Form("with", "message", syntax.String(tag)))
	return strings.Replace(sbpl.AllowEverything, "(allow default)", string(reported), 1)
}

// A recorded access is a line of --record.
type recorded struct {
	Operation string `json:"operation"`
	Kind      string `json:"kind"`
	Target    string `json:"target"`
	Allowed   bool   `json:"allowed"`
}

func (e Event) recorded() recorded {
	line := recorded{Operation: e.Operation, Target: e.Target, Allowed: e.Allowed}
	if end, address, _ := strings.Cut(e.Target, ":"); end == "remote" || end == "local" {
		// The log gives neither the host nor the protocol, so this stands for any host, by TCP.
		line.Kind, line.Target = end+"_tcp", "0.0.0.0:"+address[strings.LastIndex(address, ":")+1:]
		return line
	}
	if name, isLocal := strings.CutSuffix(e.Target, " (per-pid)"); isLocal && strings.HasPrefix(e.Operation, "mach-") {
		line.Kind, line.Target = "local_name", name
		return line
	}
	line.Target = e.plainTarget()
	_, line.Kind, _ = policy.ParseSubject(policy.Operation(e.Operation), "", line.Target) // The reader reports a target that it cannot use.
	return line
}

// The log's words for another process, and its numbers for the sockets that system-socket governs.
var (
	relations     = map[string]string{"self": "self", "children": "child", "same-sandbox": "child", "pgrp": "outside", "others": "outside"}
	socketDomains = map[int]string{17: "AF_ROUTE", 32: "AF_SYSTEM"}
	socketTypes   = map[int]string{1: "SOCK_STREAM", 2: "SOCK_DGRAM", 3: "SOCK_RAW"}
)

// plainTarget spells a target as a record does, without the details that the log adds.
func (e Event) plainTarget() string {
	switch {
	case e.Operation == "file-ioctl": // path:/dev/tty ioctl-command:(_IO "t" 19)
		path, _, _ := strings.Cut(strings.TrimPrefix(e.Target, "path:"), " ioctl-command:")
		return path
	case e.Operation == "file-issue-extension": // target:/a class:com.apple.app-sandbox.read
		path, _, _ := strings.Cut(strings.TrimPrefix(e.Target, "target:"), " class:")
		return path
	case e.Operation == "signal", strings.HasPrefix(e.Operation, "process-info"): // children [sh(7)] signum:15
		word, _, _ := strings.Cut(e.Target, " ")
		return cmp.Or(relations[word], e.Target)
	case e.Operation == "system-socket": // domain:32 type:2 protocol:2
		var domain, kind, protocol int
		_, err := fmt.Sscanf(e.Target, "domain:%d type:%d protocol:%d", &domain, &kind, &protocol)
		if err == nil && socketDomains[domain] != "" && socketTypes[kind] != "" {
			return fmt.Sprint(socketDomains[domain], " ", socketTypes[kind], " ", protocol)
		}
	}
	return e.Target
}
