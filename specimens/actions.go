package specimens

// action says how a built-in action is written.
type action struct {
	kind, name string
	// alias is a second key for the short form.
	alias string
	// target is an example of the target, and empty when none is needed.
	target    string
	needsTo   bool
	takesMode bool
	takesArgs bool
}

const (
	examplePath    = "${WORK}/file"
	exampleAddress = "127.0.0.1:8080"
)

var actions = [...]action{
	{kind: "file", name: "open_read", target: examplePath},
	{kind: "file", name: "open_write", target: examplePath},
	{kind: "file", name: "create", target: examplePath},
	{kind: "file", name: "unlink", target: examplePath},
	{kind: "file", name: "access", target: examplePath},
	{kind: "file", name: "stat", target: examplePath},
	{kind: "file", name: "readdir", target: examplePath},
	{kind: "file", name: "mkdir", target: examplePath},
	{kind: "file", name: "rmdir", target: examplePath},
	{kind: "file", name: "rename", target: examplePath, needsTo: true},
	{kind: "file", name: "symlink", target: examplePath, needsTo: true},
	{kind: "file", name: "link", target: examplePath, needsTo: true},
	{kind: "file", name: "chmod", target: examplePath, takesMode: true},
	{kind: "file", name: "truncate", target: examplePath},
	{kind: "network", name: "socket"},
	{kind: "network", name: "tcp_connect", target: exampleAddress},
	{kind: "network", name: "tcp_bind", target: exampleAddress},
	{kind: "network", name: "tcp_listen", target: exampleAddress},
	{kind: "network", name: "udp_send", target: exampleAddress},
	{kind: "network", name: "unix_connect", target: examplePath},
	{kind: "network", name: "unix_bind", target: examplePath},
	{kind: "exec", name: "spawn", target: "/usr/bin/true", takesArgs: true},
	{kind: "process", name: "fork"},
	{kind: "process", name: "signal"},
	{kind: "memory", name: "map_exec"},
	{kind: "mach_lookup", name: "bootstrap_look_up", alias: "mach_lookup", target: "com.apple.logd"},
	{kind: "sysctl", name: "read", alias: "sysctl", target: "kern.ostype"},
	{kind: "pledge", name: "pledge"},
}

// findAction returns the built-in action with this name or alias, or nil.
func findAction(name string) *action {
	for i := range actions {
		if a := &actions[i]; a.name == name || a.alias != "" && a.alias == name {
			return a
		}
	}
	return nil
}

// stepWords returns every key that a step may have without a plugin.
func stepWords() []string {
	words := append([]string(nil), stepKeys...)
	for _, a := range actions {
		words = append(words, a.name)
		if a.alias != "" {
			words = append(words, a.alias)
		}
	}
	return words
}
