package report

import (
	"errors"
	"fmt"
	"html"
	"regexp"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/reviewing/inspect"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/rundiff"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
)

// comments returns each kind of comment with n entries, and with text in every place that a user controls.
func comments(t *testing.T, text string, n int) map[string]string {
	t.Helper()
	difference := &inspect.Difference{Doubts: []string{text}, Assumed: []string{text}}
	comparison, report := &rundiff.Comparison{}, &suite.Report{Coverage: &suite.Coverage{}}
	rule := &evidence.Rule{File: envelope.Text(text), Line: new(int32(1)), Text: envelope.Text(text)}
	for i := range n {
		isLast, name := i == n-1, fmt.Sprintf("entry%d.%s", i, text)
		difference.Changes = append(difference.Changes, inspect.Change{
			Operation: "file-read-data", Region: envelope.Text(name), Conditions: []string{text}, Except: []string{text},
			NewAccess: isLast, FromRule: rule, ToRule: rule,
		})
		from, to := &rundiff.Step{Verdict: evidence.Allow}, &rundiff.Step{ID: text, Subject: text, Verdict: evidence.Deny}
		if isLast {
			from, to = to, from
		}
		comparison.Runs = append(comparison.Runs, rundiff.RunChange{
			Change: rundiff.Changed, Name: name, Steps: []rundiff.StepChange{{Change: rundiff.Changed, From: from, To: to}},
		})
		report.Runs = append(report.Runs, &suite.Run{
			Name: name, Path: text, Host: text, Status: suite.Failed, Breached: isLast,
			Result: envelope.Result{Outcome: envelope.ExpectationFailed}, Remarks: []string{text}, Warnings: []string{text}, Rerun: text,
		})
	}
	written := map[string]string{}
	for kind, fill := range map[string]func(*Comment){
		"policies": func(c *Comment) { c.Difference(difference) },
		"runs":     func(c *Comment) { c.Comparison(comparison) },
		"suite":    func(c *Comment) { c.Suite(report) },
	} {
		c := NewComment("test", []string{text}, envelope.New("test", 0, errors.New(text)).Result)
		fill(c)
		var out strings.Builder
		if err := c.Write(&out); err != nil {
			t.Fatal(err)
		}
		written[kind] = out.String()
	}
	return written
}

// render returns what a GitHub-flavoured parser puts in code blocks, and the HTML around them.
func render(t *testing.T, markdown string) (code, rest string) {
	t.Helper()
	var page strings.Builder
	if err := goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(markdown), &page); err != nil {
		t.Fatal(err)
	}
	blocks := regexp.MustCompile(`(?s)<pre><code>.*?</code></pre>\n`)
	return html.UnescapeString(strings.Join(blocks.FindAllString(page.String(), -1), "")), blocks.ReplaceAllString(page.String(), "")
}

func TestUsersTextStaysTextInAComment(t *testing.T) {
	usual := comments(t, "word", 2)
	for _, text := range []string{
		"@someone #1 :smile: https://example.org", "**a** _b_ [c](d) ![e](f) &amp; $g$", "</code></pre><h1>a</h1><!--", "a | b |",
		"a\n\n# b\n", "a\r\r# b", "a\n```\n@b", "a\n\n|b|\n|-|", "\x00\xff\u2028\u202e# a", strings.Repeat("`", 300),
	} {
		for kind, markdown := range comments(t, text, 2) {
			code, rest := render(t, markdown)
			if _, want := render(t, usual[kind]); rest != want {
				t.Errorf("%s: %q changed what is outside the code blocks to\n%s", kind, text, rest)
			}
			if !strings.Contains(code, "entry1."+Escape(text)) {
				t.Errorf("%s: %q is not shown in\n%s", kind, text, code)
			}
		}
	}
}

func TestALongCommentKeepsTheWorstAndCountsTheRest(t *testing.T) {
	const entries, githubLimit = 300, 65536
	for kind, markdown := range comments(t, strings.Repeat("é\n", 200), entries) {
		code, rest := render(t, markdown)
		shown := regexp.MustCompile(`entry\d+`).FindAllString(code, -1)
		if len(markdown) > githubLimit || len(shown) < 2 || shown[0] != fmt.Sprint("entry", entries-1) {
			t.Errorf("%s: %d bytes show %v", kind, len(markdown), shown)
		}
		if note := fmt.Sprintf("Cut to fit a comment:</strong> %d r", entries-len(shown)); !strings.Contains(rest, note) {
			t.Errorf("%s: no %q in\n%s", kind, note, rest)
		}
		if !strings.Contains(code, "bytes cut") || !strings.Contains(code, "lines cut") {
			t.Errorf("%s: a long entry was cut without a word", kind)
		}
	}
}
