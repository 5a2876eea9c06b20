package srtformat_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

// srtFiles gives, for each text, a part of the reason that srt refuses it, or "" if it loads.
func srtFiles() map[string]string {
	credential := func(network, entry string) string {
		return srt("", network, `"credentials":{"files":[{"path":"/k",`+entry+`}]}`)
	}
	files := map[string]string{
		"":                            "it is empty",
		"[]":                          "must be a mapping",
		`{"filesystem":{}}`:           "network is required",
		"\ufeff" + srt("", "", ""):    "byte order mark",
		srt("", "", `"a":1,,`):        "invalid JSON",
		"// a\n" + srt("", "", ""):    "invalid JSON",
		srt("", "", `"a":1,"a":2`):    "",
		srt("", "", "\"a\":\"\xff\""): "",

		srt(`"allowRead":null`, "", ""):                                         "filesystem.allowRead must be a list, but is null",
		srt(`"denyRead":[""]`, "", ""):                                          "more than an empty string",
		srt(`"denyRead":[{"path":"a"}]`, "", ""):                                "literal is required",
		srt(`"denyRead":[{"path":"a","literal":true,"x":1}]`, "", ""):           "not a key",
		srt(`"denyRead":[{"path":"/a*/","literal":true}]`, "", ""):              "",
		srt(`"denyWrite":["~/a*/"]`, "", ""):                                    "ends in a slash",
		srt(`"denyWrite":["a*/"]`, "", ""):                                      "",
		srt(`"denyWrite":["/a*/"],"disabled":true`, "", ""):                     "",
		srt("", `"allowLocalPorts":[8e1]`, ""):                                  "",
		srt("", `"allowLocalPorts":[0]`, ""):                                    "from 1 to 65535",
		srt("", `"allowMachLookup":["a*b"]`, ""):                                "no *",
		srt("", `"deniedDomains":["*","*:22"]`, ""):                             "",
		srt("", `"deniedResolvedAddresses":["10/8"]`, ""):                       "an IP address",
		srt("", `"tlsTerminate":{"caCertPath":"a"}`, ""):                        "together",
		srt("", `"parentProxy":{"http":"proxy"}`, ""):                           "a URL",
		srt("", "", `"default":"allow"`):                                        "needs network.default",
		srt("", "", `"allowPty":"true"`):                                        "must be a boolean",
		srt("", "", `"mandatoryDenySearchDepth":1.5`):                           "whole number",
		srt("", "", `"bwrapPath":"bwrap"`):                                      "absolute",
		srt("", "", `"credentials":{"file":[]}`):                                "not a key",
		srt("", "", `"credentials":{"envVars":[{"name":"a-b","mode":"deny"}]}`): "name of a variable",
		credential("", `"mode":"mask"`):                                         "needs network.tlsTerminate",
		credential(`"tlsTerminate":{}`, `"mode":"mask"`):                        "",
		credential("", `"mode":"deny","injectHosts":["a.org"]`):                 "does not allow",
		credential("", `"mode":"deny","maskClaims":["a"]`):                      "needs decode",
	}
	for _, good := range []string{"localhost", "a.org:443", "*.a.org", "[::1]", "[::1]:80", "192.0.2.1", "a..b"} {
		files[srt("", `"allowedDomains":["`+good+`"]`, "")] = ""
	}
	for _, bad := range []string{"", "*", "*.org", "a", "a.org.", "a.*.org", "::1", "https://a.org", "a.org/x", "a.org:0", "a.org:65536", "a.org:"} {
		files[srt("", `"allowedDomains":["`+bad+`"]`, "")] = "must be a host"
	}
	return files
}

func TestRefusals(t *testing.T) {
	for text, want := range srtFiles() {
		_, err := load.Compile(format.Document{Format: "srt", Sources: []sbpl.Source{{Name: "s.json", Text: []byte(text)}}}, format.Environment{})
		if (err == nil) != (want == "") || err != nil && (!strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "srt would refuse")) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
	for _, text := range []string{`{"sandbox":{"enabled":"true"}}`, `{"sandbox":{},}`, `{"permissions":{"deny":"Read"}}`, "/* a */ {'sandbox': {"} {
		if _, err := compile("linux", text); err == nil || !strings.Contains(err.Error(), "Claude Code would ignore this whole file") {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// The real srt's own loader judges every text, in one process.
func TestTheRealSRTAgrees(t *testing.T) {
	if host.OS() != "linux" {
		t.Skip("srt is run in a network namespace")
	}
	dir := testenv.Dir(t)
	program, err := filepath.EvalSymlinks(testenv.Program(t, "srt"))
	if err != nil {
		t.Fatal(err)
	}
	peers := filepath.Join(filepath.Dir(program), "peers")
	loader := filepath.Join(peers, "node_modules/@anthropic-ai/sandbox-runtime/dist/utils/config-loader.js")
	if _, err := os.Stat(loader); err != nil {
		testenv.Missing(t, "srt was not installed by .ci/peers")
	}
	const script = `const {loadConfig} = await import(process.argv[1]); for (const f of process.argv.slice(2)) console.log(loadConfig(f).kind)`
	command := slices.Concat(testenv.Offline(t), []string{filepath.Join(peers, "node/bin/node"), "--input-type=module", "-e", script, loader})
	var texts []string
	files := srtFiles()
	for text := range files {
		name := filepath.Join(dir, fmt.Sprint(len(texts)))
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		texts, command = append(texts, text), append(command, name)
	}
	output, err := exec.CommandContext(t.Context(), command[0], command[1:]...).CombinedOutput()
	kinds := strings.Fields(string(output))
	if err != nil || len(kinds) != len(texts) {
		t.Fatalf("%v: %s", err, output)
	}
	for i, text := range texts {
		if (kinds[i] == "ok") != (files[text] == "") {
			t.Errorf("%s: srt says %s, and we say %q", text, kinds[i], files[text])
		}
	}
}

func TestRecognition(t *testing.T) {
	for _, c := range []struct{ name, text, want string }{
		{"/dev/fd/63", `{"network": {"allowedDomains": [}`, "srt"},
		{".srt-settings.json", "", "srt"},
		{"a.json", `{"env": {"policy": "\""}, "permissions": {}}`, "claude"},
		{"a.json", `{"$schema": "https://json.schemastore.org/claude-code-settings.json"}`, "claude"},
		{"p/.claude/settings.local.json", `{"network": {}}`, "claude"},
		{"p/.claude/settings-test.json", `{"policy": {"source": "(version 1)"}, "description": "sandbox"}`, "sbpl"},
		{"a.sb", `(version 1) ; {"sandbox": 1}`, "sbpl"},
	} {
		if got, err := load.Parse(sbpl.Source{Name: c.name, Text: []byte(c.text)}); err != nil || got.Format != c.want {
			t.Errorf("%s %s: got %s, %v", c.name, c.text, got.Format, err)
		}
	}
}
