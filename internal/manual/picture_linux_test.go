package manual

import (
	"flag"
	"fmt"
	"html"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

var redraw = flag.Bool("redraw", false, "rewrite the README's picture")

// The README's picture shows real output, for the tutorial's files.
func TestPictureIsCurrent(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	s.env = append(s.env, "TERM=xterm")
	for _, b := range readPages(t)["docs/tutorial.md"].blocks {
		if b.file != "" {
			s.write(b.file, b.text)
		}
	}
	s.write(".env", "TOKEN=123\n")
	s.write("notes.txt", "hello\n")
	s.write("new.sb", string(s.read(s.dir+"/project.sb"))+`(allow file-read* (subpath (param "PROJECT")))`)

	var screen strings.Builder
	for _, job := range []struct{ name, script string }{
		{"Test a policy", "sandwitness run project.yaml"},
		{"Review a change", "sandwitness diff -D PROJECT=/srv/app project.sb new.sb"},
		{"Confine a program", `sandwitness exec -f project.sb -D PROJECT="$PWD" cat notes.txt .env`},
	} {
		output, _ := s.run(job.script)
		fmt.Fprintf(&screen, "\x1b[34m# %s\x1b[0m\n\x1b[1m$ %s\x1b[0m\n%s\n", job.name, job.script, output)
	}
	today := drawTerminal(temporaryWork.ReplaceAllString(kernelBuild.ReplaceAllString(screen.String(), "$1"), ""))

	path := filepath.Join(testenv.Root(), "docs", "three-jobs.svg")
	if *redraw {
		s.must(os.WriteFile(path, []byte(today), 0o644))
	}
	if steady(string(s.read(path))) != steady(today) {
		t.Errorf("%s is out of date; run this test with -redraw. The output is now:\n%s", path, &screen)
	}
}

func (s *shell) read(path string) []byte {
	s.t.Helper()
	data, err := os.ReadFile(path)
	s.must(err)
	return data
}

var (
	kernelBuild   = regexp.MustCompile(`(on linux [\d.]+)[^\s,]*`)
	temporaryWork = regexp.MustCompile(`.*\$\{WORK\} is under the temporary directory .*\n`)
	styledText    = regexp.MustCompile(`\x1b\[([\d;]+)m(.*?)\x1b\[0m`)
)

// svgStyles has the attributes for each ANSI style.
var svgStyles = map[string]string{
	"1":    `fill="#ffffff" font-weight="bold"`,
	"2":    `fill="#9198a1"`,
	"1;31": `fill="#ff7b72" font-weight="bold"`,
	"32":   `fill="#56d364"`,
	"33":   `fill="#e3b341"`,
	"34":   `fill="#79c0ff"`,
	"35":   `fill="#d2a8ff"`,
}

// drawTerminal returns an SVG picture of text that has ANSI colours.
func drawTerminal(screen string) string {
	const width, margin, lineHeight = 1080, 20, 20
	lines := strings.Split(strings.TrimSpace(screen), "\n")
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" fill="#d1d7e0" font-size="14" font-family="Menlo, Consolas, 'DejaVu Sans Mono', monospace">`+"\n",
		width, 2*margin+len(lines)*lineHeight)
	svg.WriteString(`<rect width="100%" height="100%" rx="8" fill="#151b23"/>` + "\n")
	for i, line := range lines {
		spans := styledText.ReplaceAllStringFunc(html.EscapeString(line), func(styled string) string {
			m := styledText.FindStringSubmatch(styled)
			return "<tspan " + svgStyles[m[1]] + ">" + m[2] + "</tspan>"
		})
		fmt.Fprintf(&svg, `<text x="%d" y="%d" xml:space="preserve">%s</text>`+"\n", margin, margin+(i+1)*lineHeight-5, spans)
	}
	return svg.String() + "</svg>\n"
}
