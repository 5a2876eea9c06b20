package examples

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// TestConformNamesEachFault breaks the Python runner in one place at a time.
func TestConformNamesEachFault(t *testing.T) {
	needPython(t)
	const step = "        yield Event(step=attempt(worker, step, work))"
	faults := []struct{ name, right, wrong, check, detail string }{
		{"no version", `version="1.0.0"`, `version=""`, "description", "no version"},
		{"no applied", `yield Event(applied={"pid": worker.pid})`, "pass", "event_order", "gave the events"},
		{"altered id", `"step_id": step.id`, `"step_id": step.id.strip()`, "step_ids", "not in the plan"},
		{"hang", step, "        worker.wait()", "step_ids", "gave up after"},
		{"own pid", `worker_started={"pid": worker.pid}`, `worker_started={"pid": os.getpid()}`, "fresh_workers", "the runner itself"},
		{"no escape", "match[0][1:] if escaped else ", "", "variables", "reported the targets"},
		{"no symlinks", "in fixtures.symlinks", "in []", "fixtures", "link was judged inconclusive"},
		{"feigned attempt", `"outcome": "unsupported"`, `"outcome": "ok"`, "unsupported", "judged allow"},
		{"any format", `request.policy.format != "landlock"`, "False", "bad_format", "not bad_request"},
		{"blind control", "os.access(work / target, ACTIONS[action])", "True", "controls", "control that failed"},
		{"no sandbox", "ask(worker, policy)", `ask(worker, {"read": ["/"], "write": ["/"]})`, "denial", "judged allow"},
		{"false claim", "for action in ACTIONS]", `for action in [*ACTIONS, "mkdir"]]`, "file/mkdir", "judged unsupported"},
		{"litter", "cleanup.callback(shutil.rmtree, work)", "pass", "cleanup", "is still there"},
		{"litter after the long plan", "cleanup.callback(shutil.rmtree, work)", "len(request.steps) > 99 or cleanup.callback(shutil.rmtree, work)", "cancellation", "is still there"},
		{"deaf to the lifeline", "os._exit(0)", "__import__('time').sleep(60)", "lifeline", "did not exit"},
	}
	for _, fault := range faults {
		t.Run(fault.name, func(t *testing.T) {
			t.Parallel()
			bundle := t.TempDir()
			// Were the script open here for writing, another test's fork would keep it from running.
			succeed(t, exec.Command("cp", "-R", pythonBundle+"/Contents", bundle))
			runner := filepath.Join(bundle, "Contents/MacOS/runner")
			source, err := os.ReadFile(runner)
			must(t, err)
			rewrite := exec.Command("sh", "-c", `cat >"$0"`, runner)
			rewrite.Stdin = strings.NewReader(strings.Replace(string(source), fault.right, fault.wrong, 1))
			succeed(t, rewrite)

			checks, output := conformance(t, sandwitness(t)("runner", "conform", runner,
				"--allow", "python/allow.yaml", "--deny", "python/deny.yaml", "--timeout-ms", "4000"))
			if failed := checks["failed"]; len(failed) != 1 || failed[0] != fault.check || !strings.Contains(output, fault.detail) {
				t.Errorf("want only %s to fail, with %q:\n%s", fault.check, fault.detail, output)
			}
		})
	}
}
