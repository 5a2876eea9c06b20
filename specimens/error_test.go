package specimens

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
)

func asError(t *testing.T, err error) *diag.Diagnostic {
	t.Helper()
	fault, ok := errors.AsType[*diag.Diagnostic](err)
	if !ok {
		t.Fatalf("got %v, want an *diag.Diagnostic", err)
	}
	if fault.Pos.File == "" || fault.Message == "" || fault.Hint == "" || fault.Code == "" {
		t.Fatalf("incomplete error %#v", fault)
	}
	return fault
}

func TestErrors(t *testing.T) {
	const step = head + "probe_plan:\n- "
	for _, test := range []struct{ text, place, want string }{
		{"", "1:1", "empty"},
		{"# nothing\n", "1:1", "empty"},
		{"\n```yaml\n" + head + "```", "2:1", "Markdown code fence"},
		{"(version 1)", "1:1", "a specimen must be a mapping"},
		{"probe_plan: []", "1:1", "no policy"},
		{head + "run_kind: caf\xe9", "2:14", "UTF-8"},
		{head + "run_kind: \x01", "2:11", "control characters"},
		{head + "---\n" + head, "2:1", "second YAML document"},
		{head + "probeplan: []", "2:1", `did you mean "probe_plan"?`},
		{head + "\x1b: 1", "2:1", "control characters"},
		{head + `"\e[2J": 1`, "2:1", `"\x1b[2J"`},
		{head + head, "2:1", `duplicate key "policy", first written on line 1`},
		{head + "schema_version: two", "2:17", "not a version"},
		{head + "schema_version: 5\nextensions: []", "3:1", `unknown key "extensions"`},
		{head + "_test_overrides: {}", "2:18", "PolicyWitness's own tests"},
		{"policy: {source: a, augments: [exec_baselin]}", "1:32", `did you mean "exec_baseline"?`},
		{"policy: {format: pledge, augments: [exec_baseline]}", "1:36", "fragment of SBPL"},
		{"policy: {source: a, capture_compiled_profile: true}", "1:47", "has no capture_nonce"},
		{"policy: {source: a, capture_nonce: ab}", "1:36", "no effect"},
		{"policy: {source: a, capture_compiled_profile: true, capture_nonce: ab}", "1:68", "32 lowercase"},
		{step + "{stat: a, args: []}\ncontract: a", "3:19", `takes no "args"`},
		{head + "fixtures:\n\tdirs: []", "3:1", "not tabs"},
		{head + "fixtures: {dirs: [${WORK}/a]}", "2:20", "put quotes around"},
		{head + "run_kind: \"open\nmatrix:\n", "2:11", "close the quote"},
		{head + "run_kind: *gone", "2:11", "unknown anchor"},
		{head + "run_kind: !env HOME", "2:11", "tag"},
		{head + "matrix: &m {a: *m}", "2:16", "cannot contain itself"},
		{head + "matrix: {<<: 1}", "2:14", "merges mappings"},
		{head + "matrix: {a: {param: {}}}", "2:14", `"params"`},
		{head + "fixtures: {files: {a: {mode: 999}}}", "2:30", "octal"},
		{head + "fixtures: {listeners: {web: tpc}}", "2:29", `"tcp"`},
		{head + "fixtures: {listeners: {WORK: tcp}}", "2:24", "built in"},
		{head + "fixtures: {listeners: {a.port: tcp}}", "2:24", "cannot name"},
		{head + "fixtures: {listeners: {a: {network: tcp, path: b}}}", "2:48", "only a unix"},
		{head + "instrumentation: {ports: [{kind: a, sleep_ms: -1}]}", "2:47", "whole number"},
		{"{\n\t\"policy\": {},\n}x", "3:1", "invalid JSON"},
		{"{\"policy\": {\n", "1:13", "cut short"},
		{"{\"é\": 1, \"\\u00e9\": 2}", "1:10", "duplicate key"},
		{"{\n\t\"policy\": {\"sorce\": 1}}", "2:13", `"source"`},
		{"policy: {}", "1:9", "no source"},
		{"policy: {file: []}", "1:9", "no source"},
		{"policy: {file: absent.sb}", "1:16", `"absent.sb": no such file`},
		{"policy: {source: a, sbpl_source: b}", "1:21", "both"},
		{"policy: {source: a, params: {A: }}", "1:33", `parameter "A" must be text`},
		{"policy: {source: a, options: {a: b}}", "1:21", "plugin"},
		{"policy: {promises: stdio}", "1:10", "format: pledge"},
		{"policy: {format: pledge, source: stdio}", "1:26", "promises"},
		{"policy: {format: pledge, promises: ~}", "1:36", "allow nothing"},
		{"policy: {format: pledge, unveil: [{path: /}]}", "1:35", "no permissions"},
		{step + "fork", "3:3", "keeps its colon"},
		{step + "expect: deny", "3:3", "neither"},
		{step + "open_raed: a", "3:3", `did you mean "open_read"? If it is a plugin's action, use the long form`},
		{step + "exec: /bin/ls", "3:3", `"spawn"`},
		{step + "read: /etc/hosts", "3:3", `"open_read"`},
		{step + "{expcet: deny, stat: a}", "3:4", `"expect"`},
		{step + "{http_get: a, expcet: deny}", "3:17", `"expect"`},
		{step + "{stat: a, unlink: a}", "3:13", "one attempt"},
		{step + "{stat: a, attempt: {action: fork}}", "3:13", "one attempt"},
		{step + "{attempt: {action: fork}, to: a}", "3:29", "inside attempt"},
		{step + "open_read:", "3:3", "needs a target"},
		{step + "attempt: {kind: file, action: link, target: a}", "3:12", "second path"},
		{step + "{stat: a, to: b}", "3:17", `takes no "to"`},
		{step + "{stat: a, args: [b]}", "3:19", `takes no "args"`},
		{step + "pledge:", "3:3", "needs promises"},
		{step + "sandbox_check: {operation: a, filter: {kind: path}}", "3:41", "needs a value"},
		{step + "sandbox_check: {operation: a, filter: {kind: Path, value: b}}", "3:48", `did you mean "path"?`},
		{step + "never: file-wirte*", "3:3", "did you mean file-write*?"},
		{step + "{never: file*, outside: [/]}", "3:3", "no path is outside /"},
		{step + "{never: file*, under: []}", "3:25", "under has no paths"},
		{step + "{never: file*, outside: ~}", "3:27", "outside has no paths"},
		{step + "{never: file*, under: [~/.ssh]}", "3:26", "not absolute"},
		{step + "{never: file*, under: [/a], outside: [/b]}", "3:3", "both outside and under"},
		{step + "{never: process*, under: [/a]}", "3:3", "process-fork has no path"},
		{step + "{never: file*, expect: unknown}", "3:26", "only deny or allow"},
		{step + "{never: file*, stat: /a}", "3:18", "a never step"},
		{step + "{stat: a, expect: denied}", "3:21", "deny"},
		{step + "{stat: a, expect: ~}", "3:21", "write allow, deny"},
		{step + "{stat: a, expect: {}}", "3:21", "empty"},
		{step + "{stat: a, expect: {errno_name: 1}}", "3:34", "EPERM"},
		{step + "{stat: a, expect_in: {debg: deny}}\nmatrix: {debug: }", "3:25", `did you mean "debug"?`},
		{step + "{stat: a, step_id: x}\n- {stat: b, step_id: x}", "4:3", "first used on line 3"},
	} {
		t.Run(test.want, func(t *testing.T) {
			_, err := Parse("s", []byte(test.text), "")
			fault := asError(t, err)
			same(t, test.place+" bad_request", fmt.Sprintf("%d:%d %s", fault.Pos.Line, fault.Pos.Column, fault.Code))
			if !strings.Contains(err.Error(), test.want) {
				t.Errorf("%q: got %q", test.text, err)
			}
		})
	}
}

func TestAJSONFileIsNeverReadAsYAML(t *testing.T) {
	_, err := Parse("s.json", []byte(`{"policy": {"source": "x"},}`), "")
	if got := asError(t, err).Error(); !strings.HasPrefix(got, "s.json:1:28: invalid JSON") {
		t.Error(got)
	}
}

func TestMissingSpecimen(t *testing.T) {
	_, err := Load(filepath.Join(t.TempDir(), "absent.yaml"))
	if !errors.Is(asError(t, err), fs.ErrNotExist) {
		t.Error(err)
	}
}
