package recorded

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"path"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/probe"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// A draft is a specimen of one attempt, while it is being put together.
type draft struct {
	policy   *runnerv1.Policy
	fixtures runnerv1.Fixtures
	attempt  runnerv1.Attempt
	// profile is the policy's source, if it has one.
	profile string
	// listener is one that no fixture can be. Whoever runs the specimen closes it.
	listener net.Listener
}

func (d *draft) json(id string) ([]byte, error) {
	if d.profile != "" {
		d.policy.Sources = []*runnerv1.Source{{Text: []byte(d.profile)}}
	}
	s := specimens.Specimen{ID: id, Policy: d.policy, Fixtures: &d.fixtures, Steps: []specimens.Step{{Step: &runnerv1.Step{Attempt: &d.attempt}}}}
	return s.JSON()
}

func (d *draft) addFile(name, content string, mode uint32) {
	d.fixtures.Files = append(d.fixtures.Files, &runnerv1.FileFixture{Path: name, Content: []byte(content), Mode: &mode})
}

// addPeer adds the listener that ${peer} stands for.
func (d *draft) addPeer(network, path string) {
	d.fixtures.Listeners = []*runnerv1.ListenerFixture{{Name: "peer", Network: network, Path: path}}
}

func (c Case) probe() *probe.Probe {
	switch c.Operation {
	case "file-write-setugid":
		return probe.Find("chmod")
	case "sysctl-read": // A case may name no sysctl.
		return probe.Find("sysctl")
	}
	return probe.Trying(policy.Operation(c.Operation), c.Filter.Kind, 0)
}

// checkTriable returns a [NotTriedError] for a case that needs more than this system and ${WORK} can give.
func (c Case) checkTriable() error {
	value := c.Filter.Value
	inOtherCase := !strings.Contains(c.Profile, value) && strings.Contains(c.Profile, `"`+strings.ToLower(value)+`"`)
	switch {
	case c.probe() == nil:
		return NotTriedError("no probe tries this operation")
	case strings.HasPrefix(value, "/System/Volumes/Data/"):
		return NotTriedError("it turns on a firmlink, which no fixture can be")
	case runtime.GOOS != "darwin" && (inOtherCase || utf8.RuneCountInString(value) != len(value)):
		return NotTriedError("it turns on a Mac's file system, which ignores letter case and Unicode form")
	}
	return nil
}

// draft returns the case as a specimen, or a [NotTriedError].
func (c Case) draft() (*draft, error) {
	if err := c.checkTriable(); err != nil {
		return nil, err
	}
	p := c.probe()
	d := &draft{policy: &runnerv1.Policy{Params: map[string]string{}}, profile: reroot(c.Profile)}
	for name, value := range c.Params {
		d.policy.Params[name] = inWork(value)
	}
	d.attempt.Action, d.attempt.Target = p.Action, c.Filter.Value
	// These attempts fork first, and that must not be what is denied.
	if p.Target == probe.Program || c.Filter.Value == "child" {
		d.profile = syntax.Append(d.profile, "(allow process-fork)")
	}
	if p.Target == probe.Program { // The program is a script, whose shell must start.
		d.profile = syntax.Append(d.profile, `(allow file-read*) (allow process-exec-interpreter (subpath "/bin" "/usr/bin"))`)
	}
	if p.Action == "link" { // A link needs these as well as the operation that is tried.
		d.profile = syntax.Append(d.profile, "(allow file-read-data file-write-data file-write-create)")
		d.attempt.To = "${WORK}/link"
	}
	var err error
	switch p.Target {
	case probe.SysctlName:
		d.aimAtSysctl(cmp.Or(c.Filter.Value, "kern.ostype"))
	case probe.Address:
		err = d.aimAtAddress(c.Filter.Value)
	case probe.Path, probe.SocketPath, probe.Program:
		d.aimAtPath(inWork(c.Filter.Value), p, c.Operation)
	}
	return d, err
}

// aimAtPath adds the fixtures that an attempt on a path needs in order to succeed.
func (d *draft) aimAtPath(name string, p *probe.Probe, operation string) {
	d.attempt.Target = name
	switch {
	case name == "/":
	case p.Creates == probe.TargetEntry:
		d.fixtures.Dirs = []string{path.Dir(name)}
	case p.Target == probe.SocketPath:
		d.addPeer("unix", name)
	case operation == "file-write-setugid":
		d.addFile(name, "", 0o700)
		d.attempt.To = "4700"
	default:
		d.addFile(name, "#!/bin/sh\n", 0o755)
	}
}

// aimAtAddress replaces the recorded port, in the attempt and in the profile, with one
// that can be used here. The profile's other ports become 1, which is never handed out as free.
func (d *draft) aimAtAddress(recorded string) error {
	address, err := netip.ParseAddrPort(recorded)
	if err != nil || address.Port() == 0 {
		return err
	}
	host, port := address.Addr().String(), "${peer.port}"
	switch {
	case d.attempt.Action != "tcp_connect":
		port, err = freePort()
	case host == "127.0.0.1":
		d.addPeer("tcp", "")
	default:
		host, port, err = d.listenFor(address.Addr())
	}
	if err != nil {
		return err
	}
	d.attempt.Target, d.policy.Params["PORT"] = net.JoinHostPort(host, port), port
	d.profile = syntax.Rename(d.profile, syntax.String(fmt.Sprint("localhost:", address.Port())), syntax.Concat(`"localhost:"`, syntax.Param("PORT")))
	d.profile = regexp.MustCompile(`"localhost:\d+"`).ReplaceAllString(d.profile, `"localhost:1"`)
	return nil
}

// listenFor listens on a loopback address that fixtures do not use. In place of another
// machine's address it takes 127.0.0.2, which an allow of localhost leaves out too.
func (d *draft) listenFor(address netip.Addr) (host, port string, err error) {
	if !address.IsLoopback() {
		address = netip.AddrFrom4([4]byte{127, 0, 0, 2})
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: address.AsSlice()})
	if err != nil {
		return "", "", NotTriedError("this machine cannot listen on " + address.String() + ": " + err.Error())
	}
	d.listener = listener
	return net.SplitHostPort(listener.Addr().String())
}

func freePort() (string, error) {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return "", err
	}
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}

// aimAtSysctl puts a variable that Linux has in place of macOS's, also where that is the start of a longer name.
func (d *draft) aimAtSysctl(name string) {
	d.attempt.Target = name
	if runtime.GOOS == "linux" {
		d.attempt.Target = "kernel.ostype"
		d.profile = strings.ReplaceAll(d.profile, `"`+name, `"`+d.attempt.Target)
	}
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
