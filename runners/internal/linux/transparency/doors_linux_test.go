package transparency

import (
	"os"
	"path"
	"strings"
	"testing"
)

const sideDoorsFile = "testdata/side-doors.txt"

// sideDoors maps a pattern for a suite's cases to the door that they use.
type sideDoors map[string]string

func readSideDoors(t *testing.T, suite string) sideDoors {
	text, err := os.ReadFile(sideDoorsFile)
	must(t, err)
	doors, door := sideDoors{}, ""
	for line := range strings.Lines(string(text)) {
		switch fields := strings.Fields(line); {
		case len(fields) == 0 || line[0] == '#':
		case line[0] == '[':
			door = strings.Trim(line, "[]\n")
		case len(fields) != 2 || door == "":
			t.Fatalf("%s: %q is not a suite and a case below a door", sideDoorsFile, line)
		case fields[0] == suite:
			doors[fields[1]] = door
		}
	}
	return doors
}

func (d sideDoors) find(name string) (door string, listed bool) {
	for pattern, door := range d {
		if matched, _ := path.Match(pattern, name); matched {
			return door, true
		}
	}
	return "", false
}
