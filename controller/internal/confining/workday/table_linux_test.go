package workday

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// A column maps each row of a table to its cell.
type column map[string]string

// published reads a sandbox's column from the manual's table whose first heading is title.
func published(t *testing.T, title string, box sandbox) column {
	page, err := os.ReadFile(filepath.Join(testenv.Root(), "docs", "how-to", "run-a-coding-agent.md"))
	must(t, err)
	cells, index := column{}, -1
	for line := range strings.Lines(string(page)) {
		row := strings.Split(strings.Trim(line, "| \n"), " | ")
		switch {
		case row[0] == title:
			index = slices.Index(row, string(box))
		case !strings.HasPrefix(line, "|"):
			index = -1
		case index > 0 && len(row) > index:
			cells[row[0]] = strings.Trim(row[index], "*")
		}
	}
	return cells
}

// compare reports each row that is not as wanted, or is on one side only.
func compare(t *testing.T, got, want column, output string) {
	t.Helper()
	rows := column{}
	maps.Copy(rows, got)
	maps.Copy(rows, want)
	for _, row := range slices.Sorted(maps.Keys(rows)) {
		if got[row] != want[row] {
			t.Errorf("%s: got %q, want %q", row, got[row], want[row])
		}
	}
	if t.Failed() {
		t.Log(output)
	}
}

// everywhere returns a column with the same rows, and cell in each.
func (c column) everywhere(cell string) column {
	same := column{}
	for row := range c {
		same[row] = cell
	}
	return same
}

// reported reads the lines "CELL: ROW" that a script printed, for either of two cells.
func reported(output, good, bad string) column {
	cells := column{}
	for line := range strings.Lines(output) {
		if cell, row, _ := strings.Cut(strings.TrimSpace(line), ": "); cell == good || cell == bad {
			cells[row] = cell
		}
	}
	return cells
}
