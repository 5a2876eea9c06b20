package codexformat_test

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/codexformat"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// The starts of settings.
const (
	workspaceMode = "sandbox_mode = 'workspace-write'\n"
	bare          = "default_permissions = 'a'\n[permissions.a]\n"
	readOnly      = bare + "extends = ':read-only'\n"
	workspace     = bare + "extends = ':workspace'\n"
	files         = "[permissions.a.filesystem]\n"
	inRoots       = "[permissions.a.filesystem.':workspace_roots']\n"
	online        = workspace + "[permissions.a.network]\nenabled = true\n"
	proxy         = "\n[features]\nnetwork_proxy = true\n"
	environment   = workspaceMode + "[shell_environment_policy]\n"
)

// lookup is a machine with three links and a file.
func lookup(path string) (policy.Vnode, string, error) {
	switch path {
	case "/lib":
		return policy.Symlink, "usr/lib", nil
	case "/link":
		return policy.Symlink, "data", nil
	case "/w":
		return policy.Directory, "", nil
	case "/w/planted":
		return policy.Symlink, "/h", nil
	case "/file":
		return policy.RegularFile, "", nil
	}
	return 0, "", fs.ErrNotExist
}

func compileOn(system string, params map[string]string, layers ...string) (*format.Policy, error) {
	document := format.Document{Format: "codex", Params: params}
	for _, text := range layers {
		document.Sources = append(document.Sources, sbpl.Source{Name: "config.toml", Text: []byte(text)})
	}
	return load.Compile(document, format.Environment{OS: system, Lookup: lookup, Fallbacks: map[string]string{"HOME": "/h", "CWD": "/w", "TMPDIR": "/t"}})
}

func compile(t *testing.T, layers ...string) *format.Policy {
	t.Helper()
	p, err := compileOn("linux", nil, layers...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// checkAccess takes words such as /w=rw, where the letters are the access that is allowed. One that is unknown is "?".
func checkAccess(t *testing.T, p *format.Policy, want string) {
	t.Helper()
	for word := range strings.FieldsSeq(want) {
		target, letters, _ := strings.Cut(word, "=")
		questions := map[string]string{"r": "file-read-data", "w": "file-write-data"}
		if target[0] != '/' {
			questions = map[string]string{"c": "network-outbound"}
		}
		got := ""
		for _, letter := range []string{"r", "w", "c"} {
			if questions[letter] == "" {
				continue
			}
			answer, err := p.Ask(policy.Question{Operation: questions[letter], Target: target})
			if err != nil {
				t.Fatal(err)
			}
			got += map[policy.Verdict]string{policy.Allow: letter, policy.Unknown: "?"}[answer.Verdict]
		}
		if got != letters {
			t.Errorf("on %s, %s has %q, want %q, under\n%s", p.Environment.OS, target, got, letters, p.Document.Sources[0].Text)
		}
	}
}

func TestAccess(t *testing.T) {
	const options, host = "[sandbox_workspace_write]\n", "192.0.2.1:443"
	for _, c := range []struct{ text, want string }{
		{"sandbox_mode = 'read-only'\n" + options + "network_access = true", "/w/a=r /dev/null=rw " + host + "="},
		{workspaceMode, "/w/a=rw /tmp/a=rw /t/a=rw /h/a=r /w/.git/config=r /w/.codex=r /w/.agents/a=r /t/.aws=r /w/a/.git=rw " + host + "="},
		{workspaceMode + options + "exclude_slash_tmp = true\nexclude_tmpdir_env_var = true\nnetwork_access = true", "/tmp/a=r /t/a=r " + host + "=c"},
		{workspaceMode + options + "writable_roots = ['~/c', 'rel', '/link', '/x*']", "/h/c/a=rw /h/c/.git=r /h/.codex/rel/a=rw /w/rel=rw /data/a=rw /xy=r"},
		{"sandbox_mode = 'danger-full-access'", "/etc/a=rw /w/.git=rw " + host + "=c"},
		{"sandbox_mode = 'danger-full-access'\ndefault_permissions = ':read-only'", "/w/a=r"},
		{"model = 'a'\n" + options + "network_access = true", "/w/a=r? /w/.git=r /h/a=r " + host + "=?"},
		{"[projects.'/w']\ntrust_level = 'untrusted'", "/w/a=rw"},
		{bare, "/w/a= /usr/lib/a="},
		{bare + files + "':minimal' = 'read'\n':project_roots' = 'write'", "/usr/lib/a=r /h/a= /w/a=rw /w/.git=r"},
		{workspace + files + "':workspace_roots' = 'read'\n':slash_tmp' = 'none'", "/w/a=r /tmp/a= /t/a=rw"},
		{workspace + inRoots + "'.git/**' = 'write'\n'docs' = 'read'\n'~/c' = 'write'", "/w/a=rw /w/.git/a=rw /w/docs/a=r /h/c=rw"},
		{workspace + inRoots + "'.git/hooks' = 'write'", "/w/.git/hooks/a=rw /w/.git/config=r"},
		{workspace + "workspace_roots = {'/x' = true, '/y' = false}\n" + inRoots + "'*.key' = 'deny'", "/x/a=rw /y/a=r /x/a.key= /w/a.key= /w/a/b.key=rw"},
		{readOnly + files + "'/a' = 'deny'\n'/a/b' = 'write'\n'/a/b/c' = 'read'\n'/a-b' = 'write'", "/a/x= /a/b/x=rw /a/b/c/x=r /a-b/x=rw"},
		{readOnly + files + "'/data' = 'write'\n'/link' = 'deny'\n'/b' = 'read'\n'/b/' = 'write'", "/data/a= /b/a=rw"},
		{readOnly + files + "'/a/**' = 'deny'\n'/a/b' = 'write'\n'/dev/tty' = 'deny'", "/a/b/c= /a=r /dev/tty="},
		{workspace + inRoots + "planted = 'write'", "/w/a=rw /h/a=r"},
		{readOnly + files + "':root' = 'write'", "/.git=rw"},
		{readOnly + files + "'~' = {'**/*.{pem,key}' = 'deny', 'k/[!a]' = 'deny'}", "/h/a/b.pem= /h/b.key= /h/b.txt=r /h/k/b=? /h/l/b=r"},
		{bare + "extends = 'b'\nfilesystem = {'/a' = 'read'}\n[permissions.b]\nfilesystem = {'/a' = 'write', '/b' = 'write'}\nnetwork.enabled = true", "/a=r /b=rw " + host + "=c"},
		{online + "domains = {'example.org' = 'allow'}" + proxy, host + "= example.org:443=c a.example.org:443="},
		{online + "domains = {'**.a.org:80' = 'allow', '*.b.org' = 'allow', 'x.a.org' = 'deny'}" + proxy, "a.org:443=c y.a.org:443=c x.a.org:443= b.org:443= y.b.org:1=c"},
		{online + "domains = {'*' = 'allow', 'x*.a.org' = 'deny'}" + proxy, "b.org:443=?"},
		{online + "mode = 'limited'\ndomains = {'a.org' = 'allow'}" + proxy, "a.org:443=?"},
		{online + "domains = {'a.org' = 'deny'}" + proxy, host + "= b.org:443="},
		{online + "domains = {'example.org' = 'allow'}", host + "=?"},
		{online + "allowed_domains = ['example.org']", host + "=?"},
		{workspace + proxy, host + "="},
	} {
		for _, system := range []string{"linux", "macos"} {
			p, err := compileOn(system, nil, c.text)
			if err != nil {
				t.Fatal(err)
			}
			checkAccess(t, p, c.want)
		}
	}
}

func TestALinkToAGrantedPathCanBeFollowed(t *testing.T) {
	model := compile(t, bare+files+"':minimal' = 'read'\n'/a/b/c' = 'read'").Model
	for path, want := range map[string]policy.Verdict{"/lib": policy.Allow, "/a/b": policy.Allow, "/dev/fd": policy.Allow, "/link": policy.Deny} {
		if got := model.Decide("file-read-metadata", &policy.Subject{Path: path}).Verdict; got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
}

func TestLayers(t *testing.T) {
	checkAccess(t, compile(t, workspace, files+"'/a' = 'write'"), "/w/a=rw /a=rw")
	checkAccess(t, compile(t, workspace, "sandbox_mode = 'read-only'"), "/w/a=r")
}

func TestParameters(t *testing.T) {
	p, err := compileOn("linux", map[string]string{"PERMISSION_PROFILE": "b"}, workspace+"[permissions.b]\nfilesystem = {'/b' = 'read'}")
	if err != nil || p.ParamsUnused != nil {
		t.Fatal(err, p.ParamsUnused)
	}
	checkAccess(t, p, "/b=r /w/a=")
	for _, params := range []map[string]string{{"PERMISSION_PROFILE": "b"}, {"PERMISSIONS_PROFILE": "a"}, {"PROFILE": "a"}} {
		if _, err := compileOn("linux", params, workspace); err == nil {
			t.Errorf("%v was accepted", params)
		}
	}
}

func TestAnUnsetTMPDIRDoesNotOpenTmp(t *testing.T) {
	text := []byte(workspaceMode + "sandbox_workspace_write.exclude_slash_tmp = true")
	p, err := load.Compile(format.Document{Format: "codex", Sources: []sbpl.Source{{Text: text}}},
		format.Environment{Lookup: lookup, Fallbacks: map[string]string{"CWD": "/w", "TMPDIR": "/tmp"}})
	if err != nil {
		t.Fatal(err)
	}
	checkAccess(t, p, "/tmp/a=r /w/a=rw")
}

func TestFindings(t *testing.T) {
	for _, c := range []struct{ text, want string }{
		{workspace, ""},
		{"model = 'a'", "0 no_sandbox_chosen"},
		{"sandbox_mode = 'danger-full-access'", "1 not_confined"},
		{readOnly + files + "':root' = 'write'", "5 not_confined"},
		{workspaceMode + "network_access = true\nsandbox_mod = 'a'\npersonality = 'a'", "2 unknown_key, 3 unknown_key"},
		{workspaceMode + "[tui]\nsandbox_mode = 'read-only'", "3 unknown_key"},
		{workspaceMode + "[profiles.a]\nsandbox_mode = 'read-only'", "3 ignored_key"},
		{workspace + "[permissions.a.filesytem]", "4 unknown_key"},
		{workspaceMode + workspace + "[sandbox_workspace_write]", "1 ignored_key, 5 ignored_key"},
		{workspaceMode + "[permissions.a]", "2 ignored_key"},
		{workspaceMode + "[sandbox_workspace_write]\nwritable_roots = [\n'a']", "4 relative_path"},
		{workspace + files + "':cwd' = 'write'\n':home' = 'deny'", "5 ignored_key, 6 never_matches error"},
		{workspace + inRoots + "'{a,b}' = 'deny'\n'$HOME/.ssh' = 'deny'", "5 never_matches error, 6 placeholder error"},
		{workspace + files + "'/file' = 'write'\n'/**/a' = 'deny'", "5 tool_cannot_start, 6 tool_cannot_start, 6 only_at_launch"},
		{workspace + files + "'/a/**' = 'deny'\n'/a/b' = 'read'", "5 only_at_launch, 6 shadowed_rule"},
		{online + "domains = {a = 'allow'}", "6 unmodelled_key"},
		{workspace + "network.domains = {a = 'allow'}", "4 ignored_key"},
		{workspace + inRoots + "planted = 'write'", "5 symlinked_path"},
		{environment + "inherit = 'none'", "1 ignored_key"},
		{workspaceMode + "approvals_reviewer = 'auto_review'", "2 escape"},
	} {
		var got []string
		for _, d := range compile(t, c.text).Lint() {
			got = append(got, strings.TrimSuffix(fmt.Sprintf("%d %s %s", d.Pos.Line, d.Code, d.Severity), " warning"))
		}
		if strings.Join(got, ", ") != c.want {
			t.Errorf("got %q, want %q, for\n%s", got, c.want, c.text)
		}
	}
}

func TestEnvironment(t *testing.T) {
	for text, want := range map[string]string{
		"":                                      "PATH MY_TOKEN AWS_ID",
		"ignore_default_excludes = false":       "PATH AWS_ID",
		"inherit = 'core'":                      "PATH",
		"inherit = 'none'":                      "",
		"exclude = ['aws_*']":                   "PATH MY_TOKEN",
		"include_only = ['P?TH', '[A]WS_ID']":   "PATH",
		"filters = {'*_*' = 'include'}":         "MY_TOKEN AWS_ID",
		"set = {MY_TOKEN = 'x', PATH = '/bin'}": "PATH AWS_ID",
	} {
		if got := compile(t, environment+text).Environ([]string{"PATH", "MY_TOKEN", "AWS_ID"}); !slices.Equal(got, strings.Fields(want)) {
			t.Errorf("%s: got %v, want %s", text, got, want)
		}
	}
}

func TestAChangeThatIsNotModelledIsDoubted(t *testing.T) {
	hosts := func(list string) string { return online + "domains = {" + list + "}" + proxy }
	for _, c := range []struct {
		before, after string
		passes        bool
	}{
		{hosts("a = 'allow'"), "\n" + hosts("a = 'allow'"), true},
		{hosts("a = 'allow', b = 'allow'"), hosts("a = 'allow', c = 'deny'"), true},
		{hosts("a = 'allow'"), hosts(""), true},
		{hosts("a = 'allow'"), hosts("a = 'allow', b = 'allow'"), false},
		{hosts("a = 'allow', b = 'deny'"), hosts("a = 'allow'"), false},
		{hosts("a = 'allow'"), online + "domains = {a = 'allow'}", false},
		{online + "mode = 'limited'" + proxy, online + "mode = 'full'" + proxy, false},
		{environment, environment + "exclude = ['A']", true},
		{environment + "exclude = ['A']", environment, false},
		{environment + "include_only = ['A']", environment, false},
		{workspaceMode + "approval_policy = 'never'", workspaceMode, false},
		{workspaceMode + "notify = ['a']", workspaceMode + "notify = ['b']", false},
		{workspaceMode + "mcp_servers.a.command = 'a'", "sandbox_mode = 'workspace-write'\n[mcp_servers.a]\ncommand = 'a'", true},
		{workspaceMode + "model = 'a'", workspaceMode + "model = 'b'", true},
	} {
		found := compile(t, c.before).Compare(compile(t, c.after), review.NewComparer())
		if passes := len(found.Doubts) == 0 && !slices.ContainsFunc(found.Changes, review.Change.Widens); passes != c.passes {
			t.Errorf("passes is %v from\n%s\nto\n%s", passes, c.before, c.after)
		}
	}
}

func TestRecognises(t *testing.T) {
	for text, want := range map[string]bool{
		"\uFEFF# a\r\nmodel = 'a'\r\n":             true,
		"a = 1\n[permissions.a]":                   true,
		"\"sandbox_mode\" = oops":                  true,
		"[projects.'/a']\ntrust_level = 'x'":       true,
		"[package]\nmodel = 'a'":                   false,
		"policy:\n  source: |\n    " + workspace:   false,
		"(version 1)\n#|\n" + workspaceMode + "|#": false,
	} {
		if got := codexformat.Format.Recognises(sbpl.Source{Name: "a.toml", Text: []byte(text)}); got != want {
			t.Errorf("%q: got %v", text, got)
		}
	}
	if !codexformat.Format.Recognises(sbpl.Source{Name: ".codex/config.toml"}) {
		t.Error("an empty file is not known by its place")
	}
}

func TestLimits(t *testing.T) {
	lines := func(n int, pattern string) (text string) {
		for i := range n {
			text += fmt.Sprintf(pattern, i, i+1)
		}
		return text
	}
	compile(t, bare+files+lines(2000, "'/%d/%d' = 'write'\n"))
	for want, text := range map[string]string{
		"2,000 paths": bare + files + lines(2001, "'/%d/%d' = 'write'\n"),
		"100 others":  bare + "extends = '0'\n" + lines(200, "[permissions.%d]\nextends = '%d'\n"),
		"1,024 bytes": bare + files + "'" + strings.Repeat("/a", 600) + "' = 'deny'",
		"256 KiB":     bare + files + lines(300, "'/%d/%d"+strings.Repeat("/a", 490)+"' = 'read'\n"),
		"1 MiB":       strings.Repeat("#", 1<<20+1),
	} {
		if p, err := compileOn("linux", nil, text); err == nil || p.Diagnostics[0].Code != diag.PolicyTooLarge || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want the limit of %s", err, want)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, c := range loading {
		f.Add(c.text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		p, err := compileOn("linux", nil, text)
		if err != nil {
			return
		}
		writesAnywhere := p.Model.Decide("file-write-data", &policy.Subject{Path: "/.git"}).Verdict == policy.Allow
		if writesAnywhere && !strings.Contains(text, ".git") && !slices.ContainsFunc(p.Diagnostics, func(d diag.Diagnostic) bool { return d.Code == "not_confined" }) {
			t.Error("nothing is confined, and there is no warning")
		}
	})
}
