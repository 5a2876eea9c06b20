package sbpl

import (
	"path"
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
	"rootless-boot-device-filter", "rootless-file-filter", "rootless-disk-filter", "datavault-file-filter",
	"datavault-disk-filter", "process-is-plugin", "process-is-installer", "process-is-restricted",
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
		{name: "vnode-type", run: each((*compiler).vnodeType)},
		{name: "target", run: each((*compiler).target)},
		{name: "extension", run: (*compiler).extension},
		{name: "local", min: 1, run: (*compiler).endpoint},
		{name: "from", min: 1, run: (*compiler).endpoint},
		{name: "remote", min: 1, run: (*compiler).endpoint},
		{name: "to", min: 1, run: (*compiler).endpoint},
		{name: "socket-domain", run: each((*compiler).socketDomain)},
		{name: "socket-type", run: each((*compiler).socketType)},
		{name: "socket-protocol", run: each((*compiler).socketProtocol)},
	}
}

func filterNames() []string {
	var names []string
	for _, p := range filters() {
		names = append(names, p.name)
	}
	for _, kinds := range [][]string{nameKinds, opaqueNames} {
		for _, kind := range kinds {
			names = append(names, kind, kind+"-prefix", kind+"-regex")
		}
	}
	return append(names, opaqueFilters...)
}

// each makes a filter that matches if any one of its arguments does.
func each(one func(c *compiler, call scheme.Call, i int) *filter) filterFunc {
	return func(c *compiler, call scheme.Call) scheme.Value {
		if len(call.Args) == 0 {
			return c.emptyFilter(call)
		}
		parts := make([]*filter, len(call.Args))
		for i := range parts {
			parts[i] = one(c, call, i)
		}
		return c.anyOf(parts)
	}
}

func textFilter(key string, match policy.Match) filterFunc {
	return each(func(c *compiler, call scheme.Call, i int) *filter {
		if flag, ok := call.Args[i].(bool); ok && key == entitlementValue {
			return c.entitlementFlag(flag)
		}
		return c.textLeaf(key, match, call.Text(i))
	})
}

func (c *compiler) textLeaf(key string, match policy.Match, value string) *filter {
	f := c.leaf(policy.Text{Key: key, Match: match, Value: value})
	f.size += len(value)
	f.valued = key == entitlementValue
	return f
}

func regexFilter(key string) filterFunc {
	return each(func(c *compiler, call scheme.Call, i int) *filter {
		pattern := call.Text(i)
		c.in.Step(len(pattern) / 4)
		c.in.Allocate(128 + len(pattern))
		regex, err := policy.NewRegex(key, pattern)
		if err != nil {
			c.in.Fail("bad regular expression "+scheme.Describe(call.Args[i])+": "+err.Error(), "put a backslash before a character that stands for itself")
		}
		if regex.NeverMatches() {
			c.warn(c.in.Site(), DoubtfulRegex, func() string { return "on macOS a regex with (?:...) never matches; use a plain group" })
		} else if regex.Doubt() != "" {
			c.warn(c.in.Site(), DoubtfulRegex, func() string { return regex.Doubt() + ", so verdicts that turn on it are unknown" })
		}
		f := c.leaf(regex)
		f.size += len(pattern)
		f.valued = key == entitlementValue
		return f
	})
}

func (c *compiler) ancestors(call scheme.Call, i int) *filter {
	name := call.Text(i)
	if !path.IsAbs(name) || strings.Trim(name, "/") == "" {
		call.Expected("an absolute path other than /", call.Args[i])
	}
	parts := []*filter{c.textLeaf(policy.PathKey, policy.Literal, "/")}
	name = strings.TrimRight(name, "/")
	for end := 1; end < len(name); end++ {
		if name[end] == '/' {
			parts = append(parts, c.textLeaf(policy.PathKey, policy.Literal, name[:end]))
		}
	}
	return c.anyOf(parts)
}

func (c *compiler) vnodeType(call scheme.Call, i int) *filter {
	name, known := c.constant(call, i, vnodeTypes)
	for vnode := policy.RegularFile; known && vnode <= policy.TTY; vnode++ {
		if vnode.String() == name {
			return c.leaf(policy.VnodeIs{Vnode: vnode})
		}
	}
	return c.opaque(call)
}

func (c *compiler) target(call scheme.Call, i int) *filter {
	if name, known := c.constant(call, i, targets); known {
		return c.leaf(policy.Target{Name: name})
	}
	return c.opaque(call)
}

// extension is false, as a fresh process has consumed no extension token.
func (c *compiler) extension(call scheme.Call) scheme.Value {
	for i := range call.Args {
		call.Text(i)
	}
	return c.leaf(policy.Fixed{Text: c.text(c.in.Site())})
}

// opaqueFilter takes any arguments: its constants are too many to list.
func (c *compiler) opaqueFilter(call scheme.Call) scheme.Value {
	c.acceptAll(call.Args)
	return c.opaque(call)
}

func (c *compiler) acceptAll(args []scheme.Value) {
	for _, arg := range args {
		switch arg := arg.(type) {
		case *unknown:
			arg.accepted = true
		case scheme.Absent:
			c.Missing(arg.Name)
		}
	}
}

func (c *compiler) opaque(call scheme.Call) *filter {
	return c.leaf(policy.Opaque{Text: c.text(c.in.Site()), Why: "the model cannot evaluate this " + call.Name + " filter"})
}

func (c *compiler) filterProcedure(name string) scheme.Value {
	p := findFilter(name)
	if p.run == nil {
		return nil
	}
	p.name, p.max = name, scheme.Many
	return c.bind(p)
}

func findFilter(name string) procedure {
	for _, p := range filters() {
		if p.name == name {
			return p
		}
	}
	kind, isRegex := strings.CutSuffix(name, "-regex")
	match := policy.Literal
	if stem, ok := strings.CutSuffix(name, "-prefix"); ok {
		kind, match = stem, policy.Prefix
	} else if stem, ok := strings.CutSuffix(name, "-literal"); ok {
		kind = stem
	}
	if kind == "iokit-user-client-class" {
		kind = "iokit-registry-entry-class"
	}
	switch {
	case slices.Contains(nameKinds, kind) && isRegex:
		return procedure{run: regexFilter(kind)}
	case slices.Contains(nameKinds, kind):
		return procedure{run: textFilter(kind, match)}
	case slices.Contains(opaqueNames, kind), slices.Contains(opaqueFilters, name), strings.HasPrefix(name, "syscall-group-"):
		return procedure{run: (*compiler).opaqueFilter}
	}
	return procedure{}
}
