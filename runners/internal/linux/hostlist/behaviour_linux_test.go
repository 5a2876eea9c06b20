package hostlist

import (
	"bufio"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// TestSocketsBehaveAsUnconfined runs each check without a sandbox first, which shows that it asks for what Linux does.
func TestSocketsBehaveAsUnconfined(t *testing.T) {
	w := newWorkspace(t)
	w.output("./python", "sockets.py")
	w.output(w.confined("./python", "sockets.py")...)
	if log := w.entries("log.jsonl"); len(log) > 0 {
		t.Errorf("nothing was denied, and the log has %v", log)
	}
}

func TestNobodyElseCanUseARelay(t *testing.T) {
	w := newWorkspace(t)
	w.output(w.confined("./python", "sockets.py", "Relay")...)
}

func TestRelaysAreBounded(t *testing.T) {
	w := newWorkspace(t)
	limited := []string{"sh", "-c", `ulimit -n 256 && exec "$@"`, "sh"}
	w.output(append(limited, w.confined("./python", "sockets.py", "Bound")...)...)
}

func TestDataInFlightOutlivesTheProgram(t *testing.T) {
	w := newWorkspace(t)
	cmd := w.command(w.confined("./python", "net.py", "fill", "allowed.example.org")...)
	stdout, err := cmd.StdoutPipe()
	w.must(err)
	cmd.Stderr = t.Output()
	w.must(cmd.Start())
	lines := bufio.NewScanner(stdout)
	lines.Scan()
	sent := lines.Text()
	lines.Scan() // which returns when the program has ended
	startCounting <- struct{}{}
	if got := strconv.FormatInt(<-counted, 10); got != sent {
		t.Errorf("the program sent %s bytes, and the server got %s", sent, got)
	}
	w.must(cmd.Wait())
}

// reaches reports whether curl gets a request through, with a URL of the host as its last argument.
func (w *workspace) reaches(host string, curl ...string) bool {
	heard.clear()
	output, err := w.command(append(curl, "-fsS", "http://"+host+"/request")...).CombinedOutput()
	if got := heard.has("/request"); got != (err == nil) {
		w.Errorf("%s: the request arrived: %v, but curl gave %v\n%s", host, got, err, output)
	}
	return err == nil
}

func (w *workspace) expect(want map[string]bool, curl ...string) {
	w.Helper()
	for host, allowed := range want {
		if got := w.reaches(host, curl...); got != allowed {
			w.Errorf("%s under %q: reached: %v, want %v", host, curl, got, allowed)
		}
	}
}

func TestAnEmptyListAllowsOnlyLoopback(t *testing.T) {
	w := newWorkspace(t)
	w.expect(map[string]bool{"allowed.example.org": false, "203.0.113.10": false, "localhost": true},
		w.under("(version 1) (allow default) (allow-host)", "curl")...)
}

func TestListedAddresses(t *testing.T) {
	w := newWorkspace(t)
	profile := profileOf("203.0.113.10", "private.example.org", "192.168.7.0/24")
	w.expect(map[string]bool{"203.0.113.10": true, "203.0.113.11": false, "private.example.org": true}, w.under(profile, "curl")...)
	if w.output(w.under(profile, "./python", "net.py", "udp", "203.0.113.10", "443", "datagram")...); !heard.has("datagram") {
		t.Error("a datagram did not reach a listed address")
	}
}

func TestAProxyIsBoundByTheList(t *testing.T) {
	w := newWorkspace(t)
	w.env = append(w.env, "http_proxy=http://127.0.0.1:3128")
	w.expect(map[string]bool{"allowed.example.org": true, "other.example.net": false}, w.confined("curl")...)
}

func TestNestedListsBothBind(t *testing.T) {
	w := newWorkspace(t)
	nested := func(outer string, between ...string) []string {
		return w.under(outer, append(between, w.tool, "-p", profileOf("allowed.example.org", "inner.example.org"), "curl")...)
	}
	outer := profileOf("allowed.example.org", "outer.example.org")
	w.expect(map[string]bool{"allowed.example.org": true, "inner.example.org": false, "outer.example.org": false}, nested(outer)...)
	w.expect(map[string]bool{"inner.example.org": true, "outer.example.org": false}, nested("(version 1) (allow default)")...)
	w.expect(map[string]bool{"allowed.example.org": true, "inner.example.org": false},
		w.under(outer, w.tool, "-p", "(version 1) (allow default)", "curl")...)

	// An inner list has the broker look names up, and an inner proxy has it relay. Neither may open the outer sandbox.
	if w.reaches("inner.example.org", nested("(version 1) (allow default) (deny network-outbound)")...) || heard.has("inner") {
		t.Error("an inner list got a name out of a sandbox with no network")
	}
	w.expect(map[string]bool{"allowed.example.org": false}, nested(outer, "env", "http_proxy=http://203.0.113.11:80")...)
	w.expect(map[string]bool{"allowed.example.org": true, "outer.example.org": false}, nested(outer, "env", "http_proxy=http://127.0.0.1:3128")...)
}

func TestAnInnerListCannotHideTheOuterProxy(t *testing.T) {
	w := newWorkspace(t)
	const proxy = "http://203.0.113.11:80"
	w.env = append(w.env, "http_proxy="+proxy)
	profile := profileOf("allowed.example.org", "203.0.113.11")
	w.expect(map[string]bool{"allowed.example.org": true, "other.example.net": false},
		w.under(profile, "env", "-u", "http_proxy", w.tool, "-p", profile, "curl", "--proxy", proxy)...)
}

func TestAProxyIsKnownThoughTheProgramNeverLookedItUp(t *testing.T) {
	w := newWorkspace(t)
	w.env = append(w.env, "http_proxy=http://loopback.example.org:3128")
	w.expect(map[string]bool{"allowed.example.org": true, "other.example.net": false}, w.confined("curl", "--proxy", "http://127.0.0.1:3128")...)

	inner := w.confined("env", "http_proxy=http://secret.example.net:80", w.tool, "-p", profileOf("allowed.example.org"), "curl", "--noproxy", "*")
	if !w.reaches("allowed.example.org", inner...) || heard.has("secret") {
		t.Error("an inner sandbox's proxy was looked up, or kept it from an allowed host")
	}
}

func TestARecordHasNamesAndLimitsNothing(t *testing.T) {
	w := newWorkspace(t)
	w.buildMusl()
	script := `curl -fsS http://any.example.net/ http://203.0.113.11/ && ./musl musl.example.net word &&
		node -e 'require("dns").promises.resolveTxt("text.example.net").then(r => console.log(r[0][0]))'`
	if got := w.output(w.tool, "--record", "record.jsonl", "-p", "(version 1) (allow default)", "sh", "-c", script); got != "text\n" {
		t.Errorf("the lookup of a text record gave %q", got)
	}
	record := w.entries("record.jsonl")
	for _, want := range []logEntry{
		{"curl", "network-outbound", "203.0.113.10:80", "any.example.net"},
		{"curl", "network-outbound", "203.0.113.11:80", ""},
		{"musl", "network-outbound", "203.0.113.10:80", "musl.example.net"},
	} {
		if !slices.Contains(record, want) {
			t.Errorf("the record lacks %v: %v", want, record)
		}
	}
}

func TestKernelModeRefusesAList(t *testing.T) {
	w := newWorkspace(t)
	output, err := w.command(w.tool, "--enforce", "kernel", "--allow-unenforced", "*", "-p", profileOf(), "true").CombinedOutput()
	if err == nil || !strings.Contains(string(output), "kernel mode cannot enforce a host list") {
		t.Errorf("got %v: %s", err, output)
	}
}
