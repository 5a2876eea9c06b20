package main

import (
	"bytes"
	"os/exec"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/sandwitness/sandwitness/controller/internal/cli"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

func TestHelpSurvivesMarkdown(t *testing.T) {
	groff := testenv.Program(t, "groff")
	for _, text := range []string{`file-read* and file-write*`, `_a_ and <(git show)`, `[a](b) &amp; ~~c~~`, `"\.env"`} {
		pages := must(manual(&cobra.Command{Use: "tool", Long: text}, "", date))
		render := exec.Command(groff, "-man", "-Tascii", "-P-cbou")
		render.Stdin = bytes.NewReader(pages["share/man/man1/tool.1"])
		if page := string(must(render.Output())); !strings.Contains(page, text) {
			t.Errorf("%s became:\n%s", text, page)
		}
	}
}

func TestPagesDoNotCountProcessors(t *testing.T) {
	pages := must(manual(cli.Commands(), "usage: sandwitness-exec\n", date))
	if page := string(pages["share/man/man1/sandwitness-test.1"]); !strings.Contains(page, `--jobs\fP=CPUS`) {
		t.Error(page)
	}
}
