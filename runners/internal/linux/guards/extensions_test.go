//go:build linux

package guards

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
)

func init() { children["extended"] = readAcrossRelease }

// readAcrossRelease is the broker of a shell.
// The shell opens a file while an extension is held, and reads it after the release.
func readAcrossRelease(args []string) {
	profile := must(sbpl.Compile([]sbpl.Source{{Text: []byte(args[0])}}, sbpl.Options{OS: "linux"}))
	plan := must(linux.Prepare(&format.Policy{Model: profile.Policy}, linux.Options{AwaitsExtensions: args[1] == "awaits"}))
	var orders, replies [2]int
	check(errors.Join(unix.Pipe(orders[:]), unix.Pipe(replies[:])))
	script := fmt.Sprintf(`while read -r order <&%d; do if command eval "$order"; then echo ok; else echo refused; fi >&%d; done`, orders[0], replies[1])
	unix.CloseOnExec(orders[1])
	shell := must(plan.Fork(args[3], []string{"bash", "-c", script}, nil))
	running := must(plan.Serve(linux.Sandbox{PID: shell.PID, Listener: shell.Listener, Log: func(broker.Event) {}}))
	check(shell.Run())
	unix.Close(replies[1])
	in, out := os.NewFile(uintptr(orders[1]), "orders"), bufio.NewReader(os.NewFile(uintptr(replies[0]), "replies"))
	defer in.Close()
	try := func(key, order string) {
		must(io.WriteString(in, order+"\n"))
		say(key, strings.TrimSpace(must(out.ReadString('\n'))))
	}

	try("before", "true <not/file")
	extension := policy.Extension{Class: policy.ReadClass, Path: args[2]}
	first, err := running.Consume(extension)
	if say("consumed", err == nil); err != nil {
		try("held", "true <not/file")
		return
	}
	second := must(running.Consume(extension))
	check(running.Release(first))
	try("held", "exec 99<not/file")
	check(running.Release(second))
	say("released twice", running.Release(second))
	try("after", "true <not/file")
	try("descriptor", "read -r -n 3 text <&99 && [ $text = not ]")
}

func TestReleaseLeavesDescriptorsWorking(t *testing.T) {
	f := newFixture(t, `(allow file-read-data (extension "com.apple.app-sandbox.read"))`)
	bash := testenv.Program(t, "bash")
	f.expect(unconfined, child("extended", f.profile, "awaits", f.path("not"), bash), outcomes{
		"before": "refused", "consumed": "true", "held": "ok", "released twice": "EINVAL", "after": "refused", "descriptor": "ok",
	})
	f.expect(unconfined, child("extended", f.profile, "plain", f.path("not"), bash), outcomes{"consumed": "false", "held": "refused"})
}
