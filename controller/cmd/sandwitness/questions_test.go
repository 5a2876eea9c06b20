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
	ask := func(data any, args ...string) (refusal string) {
		cmd := exec.Command(filepath.Join(testenv.Bin(t), "sandwitness"), append(args, "--format", "json")...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir}
		output, _ := cmd.Output() // a question that is refused has an envelope too
		envelope := struct {
			Data   any
			Result struct{ Error string }
		}{Data: data}
		if err := json.Unmarshal(output, &envelope); err != nil {
			t.Fatalf("%q: %v", args, err)
		}
		return envelope.Result.Error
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
		policy := fmt.Sprintf(asked.policy, pick(paths), pick(paths), pick(paths))
		write := func(steps ...string) {
			specimen := fmt.Sprintf(`{"policy": %s, "probe_plan": [%s]}`, policy, strings.Join(steps, ","))
			if err := os.WriteFile(dir+"/s.json", []byte(specimen), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		write()
		var steps []string
		var explained []reply
		for range 36 {
			operation, target := pick(asked.operations), pick(targets)
			// A relative path starts in ${WORK} for a step, and here for "explain".
			if isNetwork := strings.Contains(operation, "net") || strings.Contains(operation, "connect"); !isNetwork && target != "" && operation != "signal" {
				target = pick(paths)
			}
			kind := kindOf(operation, target)
			step := fmt.Sprintf(`{"sandbox_check": {"operation": %q, "filter": {"kind": %q, "value": %q}}}`, operation, kind, target)
			var explanation struct {
				reply
				Notes []string
			}
			refusal := ask(&explanation, "explain", "s.json", "--kind", kind, operation, target)
			decisions[explanation.Decision]++
			// These refuse a whole specimen, so each gets one of its own.
			switch {
			case strings.HasPrefix(refusal, "no real call"):
				decisions["vacuous"]++
			case strings.Contains(strings.Join(explanation.Notes, " "), "decides some targets otherwise"):
				refusal = "decides some otherwise"
			default:
				steps, explained = append(steps, step), append(explained, explanation.reply)
				continue
			}
			write(step)
			if got := ask(nil, "run", "--predict", "s.json"); !strings.Contains(got, refusal) {
				t.Errorf("%s: sandbox_check says %q, and explain %q, in %s", step, got, refusal, policy)
			}
		}
		write(steps...)
		var run struct {
			Result struct{ Steps []struct{ Model prediction } } `json:"runner_result"`
		}
		if refusal := ask(&run, "run", "--predict", "s.json"); refusal != "" || len(run.Result.Steps) != len(steps) {
			t.Fatalf("%d of %d steps ran in %s: %s", len(run.Result.Steps), len(steps), policy, refusal)
		}
		for i, step := range steps {
			if checked := reply(run.Result.Steps[i].Model); checked != explained[i] {
				t.Errorf("%s: sandbox_check says %v, and explain %v, in %s", step, checked, explained[i], policy)
			}
		}
	}
	if decisions["allow"] < 20 || decisions["deny"] < 20 || decisions["vacuous"] == 0 || decisions[""] == decisions["vacuous"] {
		t.Errorf("the questions are too much alike: %v", decisions)
	}
}
