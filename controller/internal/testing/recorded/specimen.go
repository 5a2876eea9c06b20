package recorded

import (
	"encoding/json"
	"net/netip"
	"regexp"
	"runtime"
	"strconv"
	"strings"
)

type specimen struct {
	ID     string `json:"specimen_id"`
	Policy struct {
		Format string            `json:"format,omitempty"`
		Source string            `json:"source,omitempty"`
		Params map[string]string `json:"params,omitempty"`
		pledge
	} `json:"policy"`
	Fixtures struct {
		Dirs      []string            `json:"dirs,omitempty"`
		Files     map[string]file     `json:"files,omitempty"`
		Listeners map[string]listener `json:"listeners,omitempty"`
	} `json:"fixtures"`
	Plan [1]struct {
		Attempt attempt `json:"attempt"`
	} `json:"probe_plan"`
}

type file struct {
	Content string `json:"content"`
	Mode    string `json:"mode"`
}

type listener struct {
	Network string `json:"network"`
	Path    string `json:"path,omitempty"`
}

type attempt struct {
	Action string `json:"action"`
	Target string `json:"target,omitempty"`
	To     string `json:"to,omitempty"`
}

// probes has, for an operation and a kind of filter, the attempt that needs it.
var probes = map[[2]string]attempt{
	{"file-read-data", "path"}:         {Action: "open_read"},
	{"file-read-metadata", "path"}:     {Action: "stat"},
	{"file-write-data", "path"}:        {Action: "open_write"},
	{"file-write-create", "path"}:      {Action: "mkdir"},
	{"file-write-unlink", "path"}:      {Action: "unlink"},
	{"file-write-mode", "path"}:        {Action: "chmod"},
	{"file-write-setugid", "path"}:     {Action: "chmod"},
	{"process-exec*", "path"}:          {Action: "spawn"},
	{"process-fork", "none"}:           {Action: "fork"},
	{"signal", "target"}:               {Action: "signal"},
	{"sysctl-read", "none"}:            {Action: "read"},
	{"sysctl-read", "sysctl_name"}:     {Action: "read"},
	{"mach-lookup", "global_name"}:     {Action: "bootstrap_look_up"},
	{"network-outbound", "path"}:       {Action: "unix_connect"},
	{"network-bind", "path"}:           {Action: "unix_bind"},
	{"network-outbound", "remote_tcp"}: {Action: "tcp_connect"},
	{"network-bind", "local_tcp"}:      {Action: "tcp_bind"},
	{"network-inbound", "local_tcp"}:   {Action: "tcp_listen"},
}

// Specimen returns the case as a specimen in JSON, or a [NotTriedError]. A case
// that binds a TCP port binds freePort.
func (c Case) Specimen(freePort int) ([]byte, error) {
	probe, ok := probes[[2]string{c.Operation, c.Filter.Kind}]
	if !ok {
		return nil, NotTriedError("no probe tries this operation alone")
	}
	s := &specimen{ID: c.ID}
	s.Policy.Source, s.Policy.Params = reroot(c.Profile), map[string]string{}
	for name, value := range c.Params {
		s.Policy.Params[name] = inWork(value)
	}
	// Else the fork on the way would be what is denied.
	if probe.Action == "spawn" || c.Filter.Value == "child" {
		s.Policy.Source += "\n(allow process-fork)"
	}
	if probe.Action == "spawn" { // the program is a script, whose shell must start
		s.Policy.Source += ` (allow file-read*) (allow process-exec-interpreter (subpath "/bin" "/usr/bin"))`
	}
	switch c.Filter.Kind {
	case "none":
		if probe.Action == "read" {
			probe.Target = sysctlHere("kern.ostype")
		}
	case "sysctl_name":
		probe.Target = sysctlHere(c.Filter.Value)
		s.Policy.Source = strings.ReplaceAll(s.Policy.Source, strconv.Quote(c.Filter.Value), strconv.Quote(probe.Target))
		if runtime.GOOS == "linux" && probe.Target == c.Filter.Value {
			return nil, NotTriedError("Linux has no such sysctl")
		}
	case "path":
		probe.Target = inWork(c.Filter.Value)
		s.furnish(&probe, c.Operation)
	case "remote_tcp", "local_tcp":
		address, err := netip.ParseAddrPort(c.Filter.Value)
		if err != nil {
			return nil, err
		}
		if address.Addr().String() != "127.0.0.1" {
			return nil, NotTriedError("the address is not 127.0.0.1, where fixtures listen")
		}
		port := strconv.Itoa(freePort)
		if probe.Action == "tcp_connect" {
			port, s.Fixtures.Listeners = "${peer.port}", map[string]listener{"peer": {Network: "tcp"}}
		}
		probe.Target = "127.0.0.1:" + s.movePort(address.Port(), port)
	default:
		probe.Target = c.Filter.Value
	}
	s.Plan[0].Attempt = probe
	return json.Marshal(s)
}

// furnish makes what an attempt on a path needs in order to succeed.
func (s *specimen) furnish(probe *attempt, operation string) {
	switch {
	case probe.Target == "/":
	case probe.Action == "mkdir" || probe.Action == "unix_bind":
		s.Fixtures.Dirs = []string{probe.Target[:strings.LastIndexByte(probe.Target, '/')]}
	case probe.Action == "unix_connect":
		s.Fixtures.Listeners = map[string]listener{"peer": {Network: "unix", Path: probe.Target}}
	case operation == "file-write-setugid":
		s.Fixtures.Files, probe.To = map[string]file{probe.Target: {Mode: "0700"}}, "4700"
	default:
		s.Fixtures.Files = map[string]file{probe.Target: {Content: "#!/bin/sh\n", Mode: "0755"}}
	}
}

// movePort puts port in place of the recorded one, and returns the port to try.
// The profile's other ports become one that is never handed out as free.
func (s *specimen) movePort(recorded uint16, port string) string {
	if recorded == 0 {
		return "0"
	}
	s.Policy.Params["PORT"] = port
	source := strings.ReplaceAll(s.Policy.Source, `"localhost:`+strconv.Itoa(int(recorded))+`"`, `(string-append "localhost:" (param "PORT"))`)
	s.Policy.Source = regexp.MustCompile(`"localhost:\d+"`).ReplaceAllString(source, `"localhost:1"`)
	return port
}

// sysctlHere spells one of macOS's "kern" variables as this system does.
func sysctlHere(name string) string {
	if rest, ok := strings.CutPrefix(name, "kern."); ok && runtime.GOOS == "linux" {
		return "kernel." + rest
	}
	return name
}

func inWork(value string) string {
	if value == "/" || !strings.HasPrefix(value, "/") {
		return value
	}
	return "${WORK}" + value
}

// reroot moves a profile's paths and anchored regexes into ${WORK}. It goes by
// macOS's top directories, as a string such as "/.ssh" is only the end of a path.
func reroot(profile string) string {
	const rest = `(/(?:private|Users|System|tmp|etc|var|dev|bin)(?:/[^"]*)?")`
	profile = regexp.MustCompile(`"`+rest).ReplaceAllString(profile, `(string-append (param "WORK") "$1)`)
	return regexp.MustCompile(`(#?")\^`+rest).ReplaceAllString(profile, `(string-append "^" (regex-quote (param "WORK")) $1$2)`)
}
