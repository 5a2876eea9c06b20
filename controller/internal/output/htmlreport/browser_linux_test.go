package htmlreport_test

import (
	"context"
	"fmt"
	"html"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// markup would run, and leave a mark, if it were ever taken for HTML.
const markup = `'><img src=x onerror=document.title='ran'><script>document.title='ran'</script>`

const specimen = `
specimen_id: "idMARKUP\u202e"
policy:
  sbpl_source: |
    (version 1) ; sourceMARKUP
    (deny default)
    (allow file-read* (subpath (param "DIR")))
    (allow file-write* (subpath "/nowhere"))
fixtures:
  files: {"${WORK}/a/<img src=x>": x, "${WORK}/b/f": x}
matrix:
  inside: {params: {DIR: "${WORK}/a"}}
  "<img src=cell>": {params: {DIR: "${WORK}/b"}}
probe_plan:
  - {step_id: "stepMARKUP", open_read: "${WORK}/a/<img src=x>", expect: allow}
`

const pledge = `
policy: {format: pledge, promises: stdio rpath}
probe_plan:
  - {stat: /, expect: allow}
`

// load returns the document as Chromium has it once the page has loaded.
func load(t *testing.T, page string) string {
	t.Helper()
	dir := testenv.Dir(t)
	path := filepath.Join(dir, "page.html")
	write(t, path, page)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--user-data-dir=" + filepath.Join(dir, "profile"),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root without it.
	}
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	browser := exec.CommandContext(ctx, testenv.Program(t, "chromium"), append(args, "--dump-dom", "file://"+path)...)
	browser.Env = append(os.Environ(), "HOME="+dir)
	var complaints strings.Builder
	browser.Stderr = &complaints
	document, err := browser.Output()
	if err != nil {
		t.Fatalf("chromium: %v\n%s", err, &complaints)
	}
	return string(document)
}

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

// failingPage runs a suite that must fail, and returns its report.
func failingPage(t *testing.T, specimens map[string]string) string {
	t.Helper()
	dir := testenv.Dir(t)
	for name, text := range specimens {
		write(t, filepath.Join(dir, name), text)
	}
	command := exec.CommandContext(t.Context(), filepath.Join(testenv.Bin(t), "sandwitness"), "test", "--html", "report.html", ".")
	command.Dir = dir
	if output, err := command.CombinedOutput(); command.ProcessState.ExitCode() != 1 {
		t.Fatalf("want exit status 1, got %v\n%s", err, output)
	}
	page, err := os.ReadFile(filepath.Join(dir, "report.html"))
	if err != nil {
		t.Fatal(err)
	}
	return string(page)
}

// words is a document's text, with one space for any tags and spaces.
func words(document string) string {
	return html.UnescapeString(regexp.MustCompile(`(<[^>]*>|\s)+`).ReplaceAllString(document, " "))
}

func TestPageInChromium(t *testing.T) {
	page := failingPage(t, map[string]string{
		"matrix.yaml":         strings.ReplaceAll(specimen, "MARKUP", markup),
		"pledge.yaml":         pledge,
		"<img src=file>.yaml": "policy: [",
	})
	// The content security policy would hide a lapse in the escaping.
	guard := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy" content="default-src 'none';[^>]*>`)
	if !guard.MatchString(page) {
		t.Error("the page has no content security policy")
	}
	document := load(t, guard.ReplaceAllString(page, ""))
	if found := regexp.MustCompile(`<(script|img|link|iframe)|href="[^#]|url\(|@import|\x{202e}`).FindString(document); found != "" {
		t.Errorf("the document has %q", found)
	}
	if !strings.Contains(document, "<title>2 of 3 specimens failed") {
		t.Error("the title is not the summary")
	}
	text := words(document)
	for _, want := range []string{
		"Runs: 2 failed , 2 passed",
		"failed <img src=file>.yaml bad_request",
		"id" + markup + `\u202e`,
		"Attempt Deny signal Log Control Prediction",
		"expected allow, got deny",
		"open_failed EPERM",
		"deny file-read-data ${WORK}/a/<img src=x> matrix.yaml#policy.sbpl_source:2 (deny default) succeeded",
		"Step inside passed <img src=cell> failed Signer nobody (built in) nobody (built in) Entitlements none none step" + markup + " allow deny FAIL",
		"1 (version 1) ; source" + markup,
		"2 decided 1 (deny default)",
		"4 never decided (allow file-write*",
		`promises "stdio rpath"`,
	} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	for _, link := range regexp.MustCompile(`href="#([^"]*)"`).FindAllStringSubmatch(document, -1) {
		if strings.Count(document, ` id="`+link[1]+`"`) != 1 {
			t.Errorf("%s does not lead to one place", link[0])
		}
	}
	if strings.Index(document, `id="failed"`) > strings.Index(document, `id="passed"`) {
		t.Error("the failures do not come first")
	}
	if t.Failed() {
		t.Log(text)
	}
}

func TestLongRunKeepsItsFailure(t *testing.T) {
	var plan strings.Builder
	plan.WriteString("policy: {sbpl_source: (version 1) (allow default)}\nprobe_plan:\n")
	for i := range 600 {
		fmt.Fprintf(&plan, "  - {step_id: s%d, stat: /, expect: allow}\n", i)
	}
	plan.WriteString("  - {step_id: last, stat: /, expect: deny}\n")
	text := words(failingPage(t, map[string]string{"long.yaml": plan.String()}))
	for _, want := range []string{"ok s498 ", "FAIL last", "101 more steps are left out"} {
		if !strings.Contains(text, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
}
