package apps

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
)

// unsaid returns the notes that a wrapper has not yet printed about a subject, and remembers them.
// With no wrapper it returns them all. Each is remembered as an empty file in Sandwitness's own
// folder, where no confined program can make one to silence a note.
func unsaid(wrapper, subject string, notes []string) []string {
	home, err := registry.Home()
	if wrapper == "" || len(notes) == 0 || err != nil || stderrIsDiscarded() {
		return notes
	}
	dir := filepath.Join(home, "said")
	return slices.DeleteFunc(notes, func(note string) bool {
		mark := filepath.Join(dir, fmt.Sprintf("%x", sha256.Sum256([]byte(wrapper+"\x00"+subject+"\x00"+note))))
		if exists(mark) {
			return true
		}
		if os.MkdirAll(dir, 0o700) == nil {
			_ = os.WriteFile(mark, nil, 0o600) // A note that cannot be remembered is said again.
		}
		return false
	})
}

// stderrIsDiscarded reports whether nobody can see a note, as in many a shell prompt.
func stderrIsDiscarded() bool {
	stderr, _ := os.Stderr.Stat()
	null, _ := os.Stat(os.DevNull)
	return os.SameFile(stderr, null)
}
