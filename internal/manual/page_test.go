package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

type block struct {
	line           int
	language, file string
	text           string
	// skip is why the block cannot run, and exits the statuses that it expects.
	skip  string
	exits []string
}

type page struct {
	blocks []block
	// prose is what lies outside the blocks.
	prose string
}

var (
	fence = regexp.MustCompile("^([ \t>]*)(`{3,}|~{3,}) *([^ `]*) *([^`]*)$")
	mark  = regexp.MustCompile(`(?s)^\s*<!--\s*test (skip|exit|run|needs):\s*(\S.*?)\s*-->\s*$`)
	// markStart is loose, so that a misspelt mark is an error and not a comment.
	markStart = regexp.MustCompile(`^\s*<!--\s*test\b`)
)

func parsePage(text string) (page, error) {
	var p page
	var next block
	lines := strings.Split(text, "\n")
	for i := 0; i < len(lines); i++ {
		start := i
		marked := next.skip != "" || next.exits != nil
		switch opening := fence.FindStringSubmatch(lines[i]); {
		case opening != nil:
			next.line, next.language, next.file = start+1, opening[3], opening[4]
			for i++; i < len(lines) && lines[i] != opening[1]+opening[2]; i++ {
				next.text += strings.TrimPrefix(lines[i], opening[1]) + "\n"
			}
			if i == len(lines) {
				return p, fmt.Errorf("line %d: the block never ends", start+1)
			}
			p.blocks, next = append(p.blocks, next), block{}
		case markStart.MatchString(lines[i]):
			for i < len(lines)-1 && !strings.Contains(lines[i], "-->") {
				i++
			}
			m := mark.FindStringSubmatch(strings.Join(lines[start:i+1], "\n"))
			switch {
			case m == nil:
				return p, fmt.Errorf(`line %d: a mark is "test skip:", "test exit:", "test run:" or "test needs:", with a value`, start+1)
			case m[1] == "skip":
				next.skip = m[2]
			case m[1] == "exit":
				next.exits = strings.Fields(m[2])
			default:
				p.blocks = append(p.blocks, block{line: start + 1, language: "test " + m[1], text: m[2]})
			}
		case marked && (lines[i] != "" || i == len(lines)-1):
			return p, fmt.Errorf("line %d: the mark above is not followed by a block", start+1)
		default:
			p.prose += lines[i] + "\n"
		}
	}
	return p, nil
}

// readPages returns every Markdown file, by its path from the top of the checkout.
func readPages(t *testing.T) map[string]page {
	t.Helper()
	pages, tree := map[string]page{}, os.DirFS(testenv.Root())
	err := fs.WalkDir(tree, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && (path == "dist" || entry.Name() == "testdata" || path != "." && strings.HasPrefix(entry.Name(), ".")):
			return fs.SkipDir
		case filepath.Ext(path) != ".md":
			return nil
		}
		text, err := fs.ReadFile(tree, path)
		if err != nil {
			return err
		}
		if pages[path], err = parsePage(string(text)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
		return nil
	})
	if _, found := pages["README.md"]; err != nil || !found {
		t.Fatalf("cannot read the pages: %v", err)
	}
	return pages
}
