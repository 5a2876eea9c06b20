package specimens

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/sandwitness/sandwitness/internal/policy/load"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// head is the first line of a specimen whose policy does not matter.
const head = "policy: {source: x}\n"

func mustParse(t *testing.T, name, text string) *Specimen {
	t.Helper()
	s, err := Parse(name, []byte(text), "")
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func same[T any](t *testing.T, want, got T, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, append(options, protocmp.Transform(), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Port{}, "Line"))...); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

const fullYAML = `$schema: schema.json
description: all of it
run_kind: nightly
policy:
  source: (version 1)
  params: {MODE: 0755, VERSION: 1.10, FLAG: TRUE, DAY: 2026-01-02, EMPTY: ""}
runner: {mode: byoxpc, id: mine, service: org.example, required_entitlements: [a]}
fixtures:
  dirs: ["${WORK}/données"]
  files:
    ${WORK}/a: 😀
    ${WORK}/b: {content: x, mode: 0755}
  symlinks: {"${WORK}/c": a}
  listeners: {web: tcp, agent: {network: unix, path: "${WORK}/s"}}
instrumentation: {version: 1, ports: [{kind: novel, phase: later, sleep_ms: 0}]}
matrix:
  z: {runner: debuggable, params: {MODE: 1}}
  a: {runner: mine}
  m:
probe_plan:
  - open_read: ${WORK}/données
    expect: deny
    expect_in: {z: {errno_name: EPERM, outcome: open_failed, exit_code: 0}}
  - step_id: ask
    sandbox_check: {operation: mach-lookup, filter: {kind: global_name, value: logd}}
`

const fullJSON = `{"$schema": "schema.json", "description": "all of it", "run_kind": "nightly",
	"policy": {"source": "(version 1)",
		"params": {"MODE": "0755", "VERSION": 1.10, "FLAG": "TRUE", "DAY": "2026-01-02", "EMPTY": ""}},
	"runner": {"mode": "byoxpc", "id": "mine", "service": "org.example", "required_entitlements": ["a"]},
	"fixtures": {"dirs": ["${WORK}\/donn\u00e9es"],
		"files": {"${WORK}/a": "\ud83d\ude00", "${WORK}/b": {"content": "x", "mode": 755}},
		"symlinks": {"${WORK}/c": "a"},
		"listeners": {"web": "tcp", "agent": {"network": "unix", "path": "${WORK}/s"}}},
	"instrumentation": {"ports": [{"kind": "novel", "phase": "later", "sleep_ms": 0, "path": null}]},
	"matrix": {"z": {"runner": {"mode": "debuggable"}, "params": {"MODE": 1}}, "a": {"runner": "mine"}, "m": {}},
	"probe_plan": [
		{"attempt": {"kind": "file", "action": "open_read", "target": "${WORK}/données"}, "expect": "deny",
			"expect_in": {"z": {"errno_name": "EPERM", "outcome": "open_failed", "exit_code": 0}}},
		{"step_id": "ask", "sandbox_check": {"operation": "mach-lookup", "filter": {"kind": "global_name", "value": "logd"}}}]}
`

func fullSpecimen(firstLine, secondLine int) *Specimen {
	return &Specimen{
		ID: "full", Path: "full", RunKind: "nightly", Description: "all of it",
		Policy: &runnerv1.Policy{
			Format:  "sbpl",
			Sources: []*runnerv1.Source{{Name: "full#policy.source", Text: []byte("(version 1)")}},
			Params:  map[string]string{"MODE": "0755", "VERSION": "1.10", "FLAG": "TRUE", "DAY": "2026-01-02", "EMPTY": ""},
		},
		Runner: Runner{Mode: "byoxpc", ID: "mine", Service: "org.example", RequiredEntitlements: []string{"a"}},
		Fixtures: &runnerv1.Fixtures{
			Dirs: []string{"${WORK}/données"},
			Files: []*runnerv1.FileFixture{
				{Path: "${WORK}/a", Content: []byte("😀")},
				{Path: "${WORK}/b", Content: []byte("x"), Mode: new(uint32(0o755))},
			},
			Symlinks:  []*runnerv1.SymlinkFixture{{Path: "${WORK}/c", Target: "a"}},
			Listeners: []*runnerv1.ListenerFixture{{Name: "web", Network: "tcp"}, {Name: "agent", Network: "unix", Path: "${WORK}/s"}},
		},
		Ports: []Port{{Port: &runnerv1.Port{Kind: "novel", Phase: "later", SleepMs: new(uint64(0))}}},
		Matrix: []Cell{
			{Cell: load.Cell{Name: "z", Params: map[string]string{"MODE": "1"}}, Runner: &Runner{Mode: "debuggable"}},
			{Cell: load.Cell{Name: "a"}, Runner: &Runner{ID: "mine"}},
			{Cell: load.Cell{Name: "m"}},
		},
		Steps: []Step{{
			Step:     &runnerv1.Step{Id: "step-1", Attempt: &runnerv1.Attempt{Kind: "file", Action: "open_read", Target: "${WORK}/données"}},
			Line:     firstLine,
			Expect:   &Expectation{Verdict: "deny"},
			ExpectIn: map[string]*Expectation{"z": {ErrnoName: "EPERM", Outcome: "open_failed", ExitCode: new(0)}},
		}, {
			Step: &runnerv1.Step{Id: "ask", Query: &runnerv1.Query{Operation: "mach-lookup", FilterKind: "global_name", FilterValue: "logd"}},
			Line: secondLine,
		}},
	}
}

func TestEverySyntaxAndEncodingGivesTheSameSpecimen(t *testing.T) {
	utf16 := func(order unicode.Endianness) func(string) string {
		return func(text string) string {
			encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		}
	}
	for name, save := range map[string]func(string) string{
		"clean":            func(text string) string { return text },
		"BOM":              func(text string) string { return "\ufeff" + text },
		"CRLF":             func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"no final newline": strings.TrimSpace,
		"UTF-16LE":         utf16(unicode.LittleEndian),
		"UTF-16BE":         utf16(unicode.BigEndian),
	} {
		t.Run(name, func(t *testing.T) {
			same(t, fullSpecimen(21, 24), mustParse(t, "full", save(fullYAML)))
			same(t, fullSpecimen(22, 25), mustParse(t, "full", save("---\n"+fullYAML+"---\n")))
			same(t, fullSpecimen(12, 14), mustParse(t, "full", save(fullJSON)))
		})
	}
}

func TestAttempts(t *testing.T) {
	for text, want := range map[string]*runnerv1.Attempt{
		`fork:`:                                 {Kind: "process", Action: "fork"},
		`{rename: a, to: b}`:                    {Kind: "file", Action: "rename", Target: "a", To: "b"},
		`{args: [-n, 010], spawn: /bin/echo}`:   {Kind: "exec", Action: "spawn", Target: "/bin/echo", Args: []string{"-n", "010"}},
		`sysctl: hw.ncpu`:                       {Kind: "sysctl", Action: "read", Target: "hw.ncpu"},
		`read: hw.ncpu`:                         {Kind: "sysctl", Action: "read", Target: "hw.ncpu"},
		`mach_lookup: logd`:                     {Kind: "mach_lookup", Action: "bootstrap_look_up", Target: "logd"},
		`pledge: stdio rpath`:                   {Kind: "pledge", Action: "pledge", Target: "stdio rpath"},
		`pledge: ""`:                            {Kind: "pledge", Action: "pledge"},
		`{http_get: a, to: b, args: [c]}`:       {Action: "http_get", Target: "a", To: "b", Args: []string{"c"}},
		`attempt: {action: stat, target: a}`:    {Kind: "file", Action: "stat", Target: "a"},
		`attempt: {action: stats}`:              {Action: "stats"},
		`attempt: {kind: device, action: read}`: {Kind: "device", Action: "read"},
	} {
		t.Run(text, func(t *testing.T) {
			same(t, want, mustParse(t, "s.yaml", head+"probe_plan:\n- "+text).Steps[0].Step.Attempt)
		})
	}
}

func TestDefaultIDsGiveWayToChosenOnes(t *testing.T) {
	s := mustParse(t, "dir/my.plan.yaml", head+"probe_plan: [{fork: }, {fork: , step_id: step-1}, {fork: }]")
	got := []string{s.ID}
	for _, step := range s.Steps {
		got = append(got, step.Step.Id)
	}
	same(t, []string{"my.plan", "step-1.2", "step-1", "step-3"}, got)
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	s := mustParse(t, "s.yaml", head+`probe_plan:
- &a {stat: a, expect: deny}
- &b {expect: allow, <<: *a}
- <<: [*b, *a]
  stat: c
- *a
`)
	var got []string
	for _, step := range s.Steps {
		got = append(got, step.Step.Attempt.Target+" "+step.Expect.Verdict)
	}
	same(t, []string{"a deny", "a allow", "c allow", "a deny"}, got)
	same(t, 7, s.Steps[3].Line)
}

func TestParsePolicy(t *testing.T) {
	pledge := func(p *runnerv1.Pledge) *runnerv1.Policy {
		p.File = "p"
		return &runnerv1.Policy{Format: "pledge", Pledge: p}
	}
	for text, want := range map[string]*runnerv1.Policy{
		"description: bare\nformat: pledge":           pledge(&runnerv1.Pledge{Line: 1}),
		"policy:\n  format: pledge\n  promises: ''\n": pledge(&runnerv1.Pledge{Promises: new(""), Line: 3}),
		"format: pledge\nexecpromises: stdio\nunveil:\n- {path: /a, permissions: r}\n- {path: /b, permissions: ''}": pledge(&runnerv1.Pledge{
			Execpromises: new("stdio"), Line: 1,
			Unveil: []*runnerv1.Unveil{{Path: "/a", Permissions: "r", Line: 4}, {Path: "/b", Line: 5}},
		}),
		`{format: bwrap, options: {z: [1.10, TRUE, ~, 0755, "1"], a: {b: "\""}}}`: {
			Format: "bwrap", OptionsJson: `{"z":[1.10,true,null,"0755","1"],"a":{"b":"\""}}`,
		},
	} {
		got, err := ParsePolicy("p", []byte(text), "")
		if err != nil {
			t.Fatal(err)
		}
		same(t, want, got)
	}
}

func TestParseInstrumentation(t *testing.T) {
	got, err := ParseInstrumentation("flag", []byte(`{"version":1,"ports":[
		{"kind":"dylib_load","path":"a.so","symbol":"f"},{"kind":"dyld_env","keys":["A"]},{"kind":"execmem_probe","size_bytes":16}]}`))
	if err != nil {
		t.Fatal(err)
	}
	same(t, []*runnerv1.Port{
		{Kind: "dylib_load", Path: "a.so", Symbol: "f"},
		{Kind: "dyld_env", Keys: []string{"A"}},
		{Kind: "execmem_probe", SizeBytes: 16},
	}, wirePorts(got))
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func TestPolicyFilesAreRelativeToTheSpecimen(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "project/suite/s.yaml", "policy: {file: [../base.sb, ./règles.sb]}")
	write(t, "project/base.sb", "\ufeffbase\r\n")
	write(t, "project/suite/règles.sb", "rules")
	write(t, "base.sb", "the wrong file")
	if err := os.Symlink("project/suite", "link"); err != nil {
		t.Fatal(err)
	}
	for dir, base := range map[string]string{"project/suite": "project/base.sb", "link": "link/../base.sb"} {
		s, err := Load(dir + "/s.yaml")
		if err != nil {
			t.Fatal(err)
		}
		same(t, []*runnerv1.Source{
			{Name: base, Text: []byte("\ufeffbase\r\n")},
			{Name: dir + "/règles.sb", Text: []byte("rules")},
		}, s.Policy.Sources)
	}
}
