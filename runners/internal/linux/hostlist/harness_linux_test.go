package hostlist

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// patience is only ever used up by a test that fails.
const patience = 2 * time.Minute

var allowedHosts = []string{
	"allowed.example.org", "six.example.org", "loopback.example.org", "private.example.org", "link-local.example.org",
	"no-route.example.org", "pinned.example.org", "*.wild.example.org", "xn--bcher-kva.example.org", "web.example.org:80",
}

const deniedHost = "secret.wild.example.org"

func profileOf(hosts ...string) string {
	profile := "(version 1) (allow default) (allow-host"
	for _, host := range hosts {
		profile += " " + strconv.Quote(host)
	}
	return profile + `) (deny-host "` + deniedHost + `")`
}

// A workspace is a folder that has the clients in it.
type workspace struct {
	testing.TB
	dir, tool string
	env       []string
}

func newWorkspace(tb testing.TB) *workspace {
	tb.Helper()
	if noNamespaces != nil {
		testenv.Missing(tb, "cannot make user, network and mount namespaces: "+noNamespaces.Error())
	}
	heard.clear()
	w := &workspace{TB: tb, dir: testenv.Dir(tb), tool: filepath.Join(testenv.Bin(tb), "sandwitness-exec")}
	self, err := os.Executable()
	w.must(err)
	w.must(os.CopyFS(w.dir, os.DirFS("testdata")))
	w.must(os.Symlink(self, filepath.Join(w.dir, "go")))
	// A version manager's wrapper would take longer to start than all the rest.
	w.must(os.Symlink(strings.TrimSpace(w.output(testenv.Program(tb, "python3"), "-c", "import sys; print(sys.executable)")), filepath.Join(w.dir, "python")))
	w.env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + w.dir, "TMPDIR=" + w.dir, "LC_ALL=C.UTF-8", "GIT_CONFIG_GLOBAL=/dev/null", stage + "=test"}
	return w
}

func (w *workspace) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *workspace) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(w.Context(), patience)
	w.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env, cmd.WaitDelay = w.dir, w.env, time.Second
	return cmd
}

// output runs a command that must succeed.
func (w *workspace) output(args ...string) string {
	w.Helper()
	output, err := w.command(args...).CombinedOutput()
	if err != nil {
		w.Fatalf("%q: %v\n%s", args, err, output)
	}
	return string(output)
}

// confined returns the command line that runs args under the usual list.
func (w *workspace) confined(args ...string) []string {
	return w.under(profileOf(allowedHosts...), args...)
}

func (w *workspace) under(profile string, args ...string) []string {
	return slices.Concat([]string{w.tool, "--log", "log.jsonl", "-p", profile}, args)
}

// underSrt is confined for Anthropic's sandbox runtime.
func (w *workspace) underSrt(args ...string) []string {
	settings, err := json.Marshal(map[string]map[string][]string{
		"network":    {"allowedDomains": allowedHosts, "deniedDomains": {deniedHost}},
		"filesystem": {"denyRead": {}, "allowWrite": {w.dir}, "denyWrite": {}},
	})
	w.must(err)
	w.must(os.WriteFile(filepath.Join(w.dir, "srt.json"), settings, 0o600))
	return slices.Concat([]string{testenv.Program(w, "srt"), "--settings", "srt.json", "--"}, args)
}

type logEntry struct{ Program, Operation, Target, Host string }

// entries reads the network's part of a log or a record, and removes the file.
func (w *workspace) entries(name string) (entries []logEntry) {
	w.Helper()
	text, err := os.ReadFile(filepath.Join(w.dir, name))
	w.must(err)
	w.must(os.Remove(filepath.Join(w.dir, name)))
	for line := range strings.Lines(string(text)) {
		var entry logEntry
		if w.must(json.Unmarshal([]byte(line), &entry)); entry.Operation == "network-outbound" {
			entries = append(entries, entry)
		}
	}
	return entries
}

func (w *workspace) buildMusl() {
	w.Helper()
	w.output(testenv.Program(w, "musl-gcc"), "-static", "-o", "musl", "musl.c")
}
