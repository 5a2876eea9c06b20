package policy

import (
	"slices"
	"strings"
)

var (
	remoteKinds = []string{"remote_tcp", "remote_udp"}
	localKinds  = []string{"local_tcp", "local_udp"}
	iokitKinds  = []string{"iokit_registry_entry_class", "iokit_user_client_class", "iokit_connection"}
)

// targetKinds gives the kinds of target that real calls have, by the start of the
// operation's name. The first entry that fits counts.
var targetKinds = []struct {
	operations []string
	kinds      []string
}{
	{[]string{"file-issue-extension"}, []string{kindPath, "extension_class"}},
	{[]string{"file", "process-exec"}, []string{kindPath}},
	{[]string{"network-outbound"}, slices.Concat(remoteKinds, []string{kindPath, "control_name"})},
	{[]string{"network-bind", "network-inbound"}, slices.Concat(localKinds, []string{kindPath})},
	{[]string{"network"}, slices.Concat(remoteKinds, localKinds, []string{kindPath})},
	{[]string{"mach-lookup", "mach-register"}, []string{"global_name", "local_name", "xpc_service_name"}},
	{[]string{"signal", "process-info", "mach-task", "mach-priv-task-port"}, []string{kindTarget}},
	{[]string{"process-fork", "dynamic-code-generation"}, []string{}},
	{[]string{"sysctl"}, []string{"sysctl_name"}},
	{[]string{"ipc-posix-shm", "ipc-posix-sem"}, []string{"ipc_posix_name"}},
	{[]string{"iokit-open"}, iokitKinds},
	{[]string{"iokit-get-properties", "iokit-set-properties"}, slices.Concat([]string{"iokit_property"}, iokitKinds)},
	{[]string{"user-preference", "managed-preference"}, []string{"preference_domain"}},
	{[]string{"nvram"}, []string{"nvram_variable"}},
	{[]string{"authorization-right"}, []string{"right_name"}},
	{[]string{"appleevent"}, []string{"appleevent_destination"}},
	{[]string{"darwin-notification", "distributed-notification"}, []string{"notification_name"}},
	{[]string{"system-kext"}, []string{"kext_bundle_id"}},
	{[]string{"system-info"}, []string{"info_type"}},
}

// Kinds lists the kinds of target that real calls of the operation have. It returns
// false if we do not know them.
func (op Operation) Kinds() (kinds []string, known bool) {
	for _, entry := range targetKinds {
		if op.startsWith(entry.operations...) {
			return slices.Clone(entry.kinds), true
		}
	}
	return nil, false
}

// Takes reports whether a real call of the operation may have a target of this kind.
// Any operation can be asked about with none.
func (op Operation) Takes(kind string) bool {
	if kinds, known := op.Kinds(); known || kind == kindNone {
		return kind == kindNone || slices.Contains(kinds, kind)
	}
	// Of the other operations we know only that they do not take another family's names.
	for _, name := range nameKinds {
		if name.kind == kind {
			return op.startsWith(name.operations)
		}
	}
	return !slices.Contains(addressKinds, kind) || op.startsWith("socket", "necp")
}

// IsWildcard reports whether the operation only stands for others in a rule, so that no
// call asks about it. In spite of its star, process-exec* is what execve asks about.
func (op Operation) IsWildcard() bool {
	return op == "default" || strings.HasSuffix(string(op), "*") && op != "process-exec*"
}

// Exception returns a written rule that decides some targets of the operation otherwise
// than a question with no target is decided, or nil.
func (p *Policy) Exception(op Operation) *Rule {
	c := p.chainOf(op)
	for rule := range c.rules {
		if rule.Verdict != c.fallback.Verdict && rule.Pos.Line != 0 && !rule.IsEmptyList() {
			return rule
		}
	}
	if op == Outbound && p.NamesHosts() && c.fallback.Verdict != Deny {
		return p.hostRules[0] // It makes the list, which denies every other host.
	}
	return nil
}
