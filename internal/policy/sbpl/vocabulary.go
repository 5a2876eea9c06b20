package sbpl

import "github.com/sandwitness/sandwitness/internal/policy"

// A family is the operations that share a parent, or else a built-in verdict that
// only a rule which names them overrides.
type family struct {
	parent  policy.Operation
	verdict policy.Verdict
	members []string
}

var families = []family{
	{verdict: policy.Deny, members: []string{"default"}},
	{parent: "default", members: []string{
		"file*", "network*", "process*", "mach*", "sysctl*", "ipc*", "iokit*", "system*", "user-preference*", "device*",
		"fs-snapshot*", "signal", "pseudo-tty", "lsopen", "appleevent-send", "authorization-right-obtain",
		"distributed-notification-post", "generic-issue-extension", "hid-control", "load-unsigned-code", "boot-arg-set",
		"fs-rename", "qtn-user", "opendirectory-user-modify",
	}},
	{parent: "file*", members: []string{
		"file-read*", "file-write*", "file-chroot", "file-ioctl", "file-issue-extension", "file-mknod", "file-mount",
		"file-revoke", "file-search", "file-unmount",
	}},
	{parent: "file-mount", members: []string{"file-mount-update"}},
	{parent: "file-read*", members: []string{"file-read-data", "file-read-metadata", "file-read-xattr"}},
	{parent: "file-write*", members: []string{
		"file-write-acl", "file-write-create", "file-write-data", "file-write-finderinfo", "file-write-flags",
		"file-write-mode", "file-write-owner", "file-write-times", "file-write-unlink", "file-write-xattr",
	}},
	{parent: "network*", members: []string{"network-outbound", "network-inbound"}},
	{parent: "network-inbound", members: []string{"network-bind"}},
	{parent: "process*", members: []string{"process-fork", "process-exec*", "process-codesigning-status*"}},
	{parent: "process-exec*", members: []string{"process-exec-interpreter"}},
	{parent: "process-codesigning-status*", members: []string{"process-codesigning-status-get", "process-codesigning-status-set"}},
	{parent: "mach*", members: []string{
		"mach-lookup", "mach-register", "mach-issue-extension", "mach-priv*", "mach-host*", "mach-task*",
	}},
	{parent: "mach-task*", members: []string{"mach-task-name", "mach-task-inspect", "mach-task-read"}},
	{parent: "mach-priv*", members: []string{"mach-priv-host-port", "mach-priv-task-port"}},
	{parent: "mach-host*", members: []string{"mach-host-exception-port-set", "mach-host-special-port-set"}},
	{parent: "sysctl*", members: []string{"sysctl-read", "sysctl-write"}},
	{parent: "ipc*", members: []string{"ipc-posix*", "ipc-sysv*"}},
	{parent: "ipc-sysv*", members: []string{"ipc-sysv-msg", "ipc-sysv-sem", "ipc-sysv-shm"}},
	{parent: "ipc-posix*", members: []string{"ipc-posix-issue-extension", "ipc-posix-sem*", "ipc-posix-shm*"}},
	{parent: "ipc-posix-sem*", members: []string{
		"ipc-posix-sem-create", "ipc-posix-sem-open", "ipc-posix-sem-post", "ipc-posix-sem-unlink", "ipc-posix-sem-wait",
	}},
	{parent: "ipc-posix-shm*", members: []string{"ipc-posix-shm-read-data", "ipc-posix-shm-read-metadata", "ipc-posix-shm-write*"}},
	{parent: "ipc-posix-shm-write*", members: []string{
		"ipc-posix-shm-write-create", "ipc-posix-shm-write-data", "ipc-posix-shm-write-unlink",
	}},
	{parent: "iokit*", members: []string{"iokit-issue-extension", "iokit-set-properties", "iokit-open*"}},
	{parent: "iokit-open*", members: []string{"iokit-open-service", "iokit-open-user-client"}},
	{parent: "system*", members: []string{
		"system-acct", "system-audit", "system-automount", "system-debug", "system-fsctl", "system-info", "system-mac-label",
		"system-nfssvc", "system-package-check", "system-reboot", "system-sched", "system-set-time", "system-socket",
		"system-suspend-resume", "system-swap", "system-kext*",
	}},
	{parent: "system-kext*", members: []string{"system-kext-load", "system-kext-unload", "system-kext-query"}},
	{parent: "user-preference*", members: []string{"user-preference-read", "user-preference-write"}},
	{parent: "user-preference-read", members: []string{"managed-preference-read"}},
	{parent: "device*", members: []string{"device-camera", "device-microphone"}},
	{parent: "fs-snapshot*", members: []string{"fs-snapshot-create", "fs-snapshot-delete", "fs-snapshot-revert"}},
	{parent: "nvram*", members: []string{"nvram-get", "nvram-set", "nvram-delete"}},
	{parent: "process-info*", members: []string{
		"process-info-pidinfo", "process-info-pidfdinfo", "process-info-pidfileportinfo", "process-info-listpids",
		"process-info-rusage", "process-info-dirtycontrol", "process-info-setcontrol", "process-info-ledger",
	}},
	{parent: "fs-quota*", members: []string{
		"fs-quota-get", "fs-quota-on", "fs-quota-off", "fs-quota-set", "fs-quota-stat", "fs-quota-sync",
	}},
	{parent: "socket-option*", members: []string{"socket-option-get", "socket-option-set"}},

	// Not even (deny default) reaches these.
	{verdict: policy.Allow, members: []string{
		"file-test-existence", "file-clone", "file-link", "file-map-executable", "nvram*", "process-info*",
		"process-info-codesignature", "iokit-get-properties", "darwin-notification-post", "dynamic-code-generation",
		"mach-cross-domain-lookup", "socket-ioctl", "system-privilege", "syscall-unix", "fs-snapshot-mount", "fs-quota*",
		"file-graft", "file-ungraft", "file-lock", "syscall-mach", "syscall-mig", "system-fcntl", "sandbox-check",
	}},

	// Not even (allow default) reaches these.
	{verdict: policy.Deny, members: []string{"file-write-setugid", "job-creation", "storage-class-map"}},

	// Real profiles name these, but what they fall back to has not been published.
	{verdict: policy.Unknown, members: []string{
		"system-mac-syscall", "system-necp-client-action", "system-memorystatus-control", "system-kas-info", "necp-client-open",
		"socket-option*", "syscall*", "mach-bootstrap", "mach-derive-port", "mach-kernel-endpoint", "mach-message-send",
		"mach-per-user-lookup", "mach-task-exception-port-set", "mach-task-special-port-get", "mach-task-special-port-set",
		"iokit-external-method", "iokit-async-external-method", "iokit-external-trap", "process-codesigning*",
		"process-codesigning-blob-get", "process-codesigning-cdhash-get", "process-codesigning-entitlements-blob-get",
		"process-codesigning-entitlements-der-blob-get", "process-codesigning-identity-get", "process-codesigning-teamid-get",
		"process-codesigning-text-offset-get", "process-iopolicy*", "process-iopolicy-get", "process-iopolicy-set", "fs-info",
		"qtn-download", "qtn-sandbox", "keychain-access-acl",
	}},
}

// aliases are older spellings. One old source also reads sysctl-write as
// sysctl* and system-misc as system*; that is unconfirmed and would widen an
// allow, so they are not here.
var aliases = []struct{ written, means policy.Operation }{
	{"process-exec", "process-exec*"},
	{"file-unlink", "file-write-unlink"},
	{"file-fsctl", "system-fsctl"},
	{"system-misc", "system*"},
	{"time-set", "system-set-time"},
	{"ipc-posix-shm", "ipc-posix-shm*"},
	{"ipc-posix-sem", "ipc-posix-sem*"},
	{"ipc-posix-shm-read*", "ipc-posix-shm-read-data"},
	{"iokit-open", "iokit-open*"},
	{"file-write-mount", "file-mount"},
	{"file-write-unmount", "file-unmount"},
	{"file-write-umount", "file-unmount"},
	{"file-issue-extension*", "file-issue-extension"},
	{"file-issue-extension-read", "file-issue-extension"},
	{"file-issue-extension-write", "file-issue-extension"},
	{"managed-preference*", "managed-preference-read"},
	{"file-umount", "file-unmount"},
}
