package sbpl

import (
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

type filterFunc = func(c *compiler, call scheme.Call) scheme.Value

// nameKinds are the filters on a name. Each has -prefix and -regex forms, and
// tests the Subject.NameKind that it is named for.
var nameKinds = []string{
	"global-name", "local-name", "xpc-service-name", "sysctl-name", "ipc-posix-name",
	"iokit-registry-entry-class", "iokit-property", "iokit-connection", "preference-domain",
	"control-name", "appleevent-destination", "right-name", "info-type", "notification-name",
	"kext-bundle-id", "nvram-variable", "extension-class", "mac-policy-name", "boot-arg",
	"snapshot-name", "storage-class", entitlementValue,
}

// opaqueNames test a name of something that a subject does not describe. They
// too have -prefix and -regex forms.
var opaqueNames = []string{
	"xattr", "signing-identifier", "target-signing-identifier", "process-name", "process-path",
	"mount-relative-path", "mount-relative", "filesystem-name", "team-identifier",
}

// opaqueFilters test something else that a subject does not describe.
var opaqueFilters = []string{
	"syscall-number", "machtrap-number", "kernel-mig-routine", "mac-syscall-number", "fsctl-command",
	"ioctl-command", "fcntl-command", "file-mode", "file-attribute", "device-major", "device-minor",
	"device-conforms-to", "debug-mode", "csr", "process-attribute", "system-attribute", "privilege-id",
	"semaphore-owner", "uid", "host-special-port", "task-special-port", "message-number", "message-name",
	"iokit-method-number", "iokit-trap-number", "necp-client-action", "socket-option-level",
	"socket-option-name", "state-flag", "memorystatus-control-command", "iopolicy-type", "codesigning-operation",
	"rootless-boot-device-filter", "rootless-file-filter", "rootless-disk-filter", "rootless-mach-filter", "datavault-file-filter",
	"datavault-disk-filter", "process-is-plugin", "process-is-installer", "process-is-restricted", "profile-flag",
}

// extensionFilters test for an extension that the process has been given.
var extensionFilters = []string{
	"extension", "granted-extensions", "mach-extension", "container", "executable-bundle", "application-group", "system-container", "system-group",
}

// filters are those with a meaning of their own.
func filters() [20]procedure {
	return [...]procedure{
		{name: "literal", run: textFilter(policy.PathKey, policy.Literal)},
		{name: "path", run: textFilter(policy.PathKey, policy.Literal)},
		{name: "path-literal", run: textFilter(policy.PathKey, policy.Literal)},
		{name: "subpath", run: textFilter(policy.PathKey, policy.Subpath)},
		{name: "path-subpath", run: textFilter(policy.PathKey, policy.Subpath)},
		{name: "prefix", run: textFilter(policy.PathKey, policy.Prefix)},
		{name: "path-prefix", run: textFilter(policy.PathKey, policy.Prefix)},
		{name: "regex", run: regexFilter(policy.PathKey)},
		{name: "path-regex", run: regexFilter(policy.PathKey)},
		{name: "path-ancestors", run: each((*compiler).ancestors)},
		{name: "vnode-type", run: constantFilter(vnodeTypes, vnodeType)},
		{name: "target", run: constantFilter(targets, target)},
		{name: "tty", run: func(c *compiler, _ scheme.Call) scheme.Value { return c.leaf(policy.VnodeIs{Vnode: policy.TTY}) }},
		{name: "local", min: 1, run: (*compiler).endpoint},
		{name: "from", min: 1, run: (*compiler).endpoint},
		{name: "remote", min: 1, run: (*compiler).endpoint},
		{name: "to", min: 1, run: (*compiler).endpoint},
		{name: "socket-domain", run: constantFilter(socketDomains, socketDomain)},
		{name: "socket-type", run: constantFilter(socketTypes, socketType)},
		{name: "socket-protocol", run: each((*compiler).socketProtocol)},
	}
}

func findFilter(name string) procedure {
	for _, p := range filters() {
		if p.name == name {
			return p
		}
	}
	kind, match, isRegex := splitFilterName(name)
	if kind == "iokit-user-client-class" {
		kind = "iokit-registry-entry-class"
	}
	switch {
	case slices.Contains(nameKinds, kind) && isRegex:
		return procedure{run: regexFilter(kind)}
	case slices.Contains(nameKinds, kind):
		return procedure{run: textFilter(kind, match)}
	case isRegex && strings.HasPrefix(kind, "mount-relative") && slices.Contains(opaqueNames, kind):
		return procedure{run: (*compiler).mountRelativeRegex}
	case slices.Contains(extensionFilters, name):
		return procedure{run: (*compiler).extension}
	case slices.Contains(opaqueNames, kind), slices.Contains(opaqueFilters, name), strings.HasPrefix(name, "syscall-group-"):
		return procedure{run: (*compiler).opaqueFilter}
	}
	return procedure{}
}

// splitFilterName takes the ending -regex, -prefix or -literal off a name.
func splitFilterName(name string) (kind string, match policy.Match, isRegex bool) {
	if kind, ok := strings.CutSuffix(name, "-prefix"); ok {
		return kind, policy.Prefix, false
	}
	if kind, ok := strings.CutSuffix(name, "-literal"); ok {
		return kind, policy.Literal, false
	}
	kind, isRegex = strings.CutSuffix(name, "-regex")
	return kind, policy.Literal, isRegex
}
