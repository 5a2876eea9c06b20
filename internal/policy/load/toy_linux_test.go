package load_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// buildWithToy builds the product with one more folder, and one more entry in the list of formats.
func buildWithToy(t *testing.T, bin string) {
	here, err := os.Getwd()
	must(t, err)
	list, err := os.ReadFile("formats.go")
	must(t, err)
	withToy := strings.NewReplacer(
		"import (\n", "import (\n\"github.com/sandwitness/sandwitness/internal/policy/format/toyformat\"\n",
		"&pledgeformat.Format,\n", "&pledgeformat.Format,\n&toyformat.Format,\n",
	).Replace(string(list))
	must(t, os.WriteFile(bin+"/formats.go", []byte(withToy), 0o600))
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{
		here + "/formats.go": bin + "/formats.go",
		filepath.Dir(here) + "/format/toyformat/toyformat.go": here + "/testdata/toyformat.go",
	}})
	must(t, err)
	must(t, os.WriteFile(bin+"/overlay.json", overlay, 0o600))
	build := exec.Command(testenv.Program(t, "go"), "build", "-trimpath", "-overlay", bin+"/overlay.json", "-o", bin,
		"./controller/cmd/sandwitness", "./runners/cmd/sandwitness-exec", "./runners/cmd/sandwitness-runner-standard")
	build.Dir = "../../.."
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestANewFormatWorksInEveryCommand(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the product")
	}
	bin, dir := testenv.Dir(t), testenv.Dir(t)
	buildWithToy(t, bin)
	for name, text := range map[string]string{
		"hidden/file": "secret", "open/file": "public", "p.toy": "#toy\nDIR/hidden\n", "wider.toy": "#toy\n", "bad.toy": "#toy\nrelative\n",
		"same.sb": `(version 1)(allow default)(deny file-read-data (subpath "DIR/hidden"))`,
		"s.yaml":  "policy: {file: p.toy}\nprobe_plan:\n- {open_read: DIR/hidden/file, expect: deny}\n- {open_read: DIR/open/file, expect: allow}\n",
	} {
		must(t, os.MkdirAll(filepath.Dir(dir+"/"+name), 0o700))
		must(t, os.WriteFile(dir+"/"+name, []byte(strings.ReplaceAll(text, "DIR", dir)), 0o600))
	}
	for _, step := range []struct {
		command string
		status  int
		says    string
	}{
		{"explain --format json p.toy file-read-data hidden/file", 0, `"line": 2`},
		{"explain --format json p.toy file-read-data open/file", 0, `"decision": "allow"`},
		{"check p.toy", 0, "by broker: file-read-data"},
		{"check bad.toy", 1, "bad.toy:2"},
		{"diff --no-new-access wider.toy p.toy", 0, "hidden"},
		{"diff --no-new-access p.toy wider.toy", 1, "hidden"},
		{"diff p.toy same.sb", 0, ""},
		{"init p.toy -o made.yaml", 0, ""},
		{"run --format text made.yaml", 0, "p.toy:2"},
		{"run --format json s.yaml", 0, `"verdict": "deny"`},
		{"exec -f p.toy cat open/file", 0, "public"},
		{"exec -f p.toy cat hidden/file", 1, "denied by p.toy:2 hide"},
		{"exec -f p.toy " + bin + "/sandwitness-exec -f wider.toy cat hidden/file", 1, "denied by p.toy:2 hide"},
		{"exec -f wider.toy " + bin + "/sandwitness-exec -f p.toy cat hidden/file", 1, "denied by p.toy:2 hide"},
	} {
		cmd := exec.Command(bin+"/sandwitness", strings.Fields(step.command)...)
		cmd.Dir, cmd.Env = dir, []string{"HOME=" + bin, "PATH=" + os.Getenv("PATH")}
		output, _ := cmd.CombinedOutput()
		if status := cmd.ProcessState.ExitCode(); status != step.status || !strings.Contains(string(output), step.says) {
			t.Errorf("%s: got status %d, want %d and %q in\n%s", step.command, status, step.status, step.says, output)
		}
	}
}
