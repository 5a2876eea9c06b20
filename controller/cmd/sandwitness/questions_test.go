package main_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// A reply is what both "explain" and a sandbox_check step say of a question. It is empty if they refuse it.
type reply struct {
	Decision string
	Rule     struct{ Text string }
}

// A prediction is a reply as a step spells it.
type prediction struct {
	Decision string `json:"outcome"`
	Rule     struct{ Text string }
}

// Each policy is a specimen's, with a %s for each of three paths.
var askedPolicies = []struct {
	policy     string
	operations []string
}{
	{
		`{"source": "(version 1)(allow default)(deny file* network* (subpath \"%s\"))(allow file-read* (literal \"%s\"))` +
			`(deny file-write-unlink (require-all (literal \"%s\") (vnode-type SYMLINK)))(deny network-outbound (remote tcp \"*:443\"))(deny signal)"}`,
		strings.Fields("file-read-data file-read* file-write-unlink file-write-data process-exec network-outbound network-bind signal file-raed"),
	},
	{
		`{"format": "pledge", "promises": "stdio rpath cpath unix", "unveil": ` +
			`[{"path": "%s", "permissions": "rc"}, {"path": "%s", "permissions": "w"}, {"path": "%s", "permissions": "r"}]}`,
		strings.Fields("open_read stat create unlink file-write-unlink rename tcp_connect unix_connect rpath wpath inet unveil-r fork open_raed"),
	},
}

// kindOf gives the filter kind that a user would write, which a step cannot leave out.
func kindOf(operation, target string) string {
	switch {
	case target == "":
		return "none"
	case target == "self":
		return "target"
	case !strings.Contains(target, ":"):
		return "path"
	case operation == "network-bind":
		return "local_tcp"
	}
	return "remote_tcp"
}

func TestExplainAndSandboxCheckAnswerAlike(t *testing.T) {
	dir, random := testenv.Dir(t), rand.New(rand.NewPCG(1, 2))
	ask := func(data any, args ...string) {
		cmd := exec.Command(filepath.Join(testenv.Bin(t), "sandwitness"), append(args, "--format", "json")...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
		output, _ := cmd.Output() // a question that is refused has an envelope too
		if err := json.Unmarshal(output, &struct{ Data any }{data}); err != nil {
			t.Fatalf("%q: %v", args, err)
		}
	}
	for _, err := range []error{
		os.MkdirAll(dir+"/a/b", 0o700), os.WriteFile(dir+"/a/file", nil, 0o600), os.Symlink("a/file", dir+"/link"), os.Symlink("a/b", dir+"/folder"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	paths := []string{dir, dir + "/a", dir + "/a/file", dir + "/link", dir + "/folder/../file", dir + "/folder/new", dir + "/missing"}
	targets := append([]string{"", "127.0.0.1:443", "localhost:80", "self", "@abstract"}, paths...)

	decisions := map[string]int{}
	for round := range 6 {
		asked := askedPolicies[round%len(askedPolicies)]
		var questions [][3]string
		var steps []string
		for range 30 {
			operation, target := pick(asked.operations), pick(targets)
			// A relative path starts in ${WORK} for a step, and here for "explain".
			if isNetwork := strings.Contains(operation, "net") || strings.Contains(operation, "connect"); !isNetwork && target != "" && operation != "signal" {
				target = pick(paths)
			}
			kind := kindOf(operation, target)
			questions = append(questions, [3]string{operation, kind, target})
			steps = append(steps, fmt.Sprintf(`{"sandbox_check": {"operation": %q, "filter": {"kind": %q, "value": %q}}}`, operation, kind, target))
		}
		specimen := fmt.Sprintf(`{"policy": `+asked.policy+`, "probe_plan": [%s]}`, pick(paths), pick(paths), pick(paths), strings.Join(steps, ","))
		if err := os.WriteFile(dir+"/s.json", []byte(specimen), 0o600); err != nil {
			t.Fatal(err)
		}
		var run struct {
			Result struct{ Steps []struct{ Model prediction } } `json:"runner_result"`
		}
		if ask(&run, "run", "--predict", "s.json"); len(run.Result.Steps) != len(questions) {
			t.Fatalf("%d of %d steps ran in %s", len(run.Result.Steps), len(questions), specimen)
		}
		for i, question := range questions {
			var explained reply
			ask(&explained, "explain", "s.json", "--kind", question[1], question[0], question[2])
			if checked := reply(run.Result.Steps[i].Model); checked != explained {
				t.Errorf("%q: sandbox_check says %v, and explain %v, in %s", question, checked, explained, specimen)
			}
			decisions[explained.Decision]++
		}
	}
	if decisions["allow"] < 20 || decisions["deny"] < 20 || decisions[""] == 0 {
		t.Errorf("the questions are too much alike: %v", decisions)
	}
}
