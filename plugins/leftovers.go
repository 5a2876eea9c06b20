package plugins

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/sandwitness/sandwitness/plugins/internal/scratch"
)

// leftoverPath returns what the attempt would newly make outside ${WORK}.
func leftoverPath(probe *Probe, call *Call) string {
	if probe.Creates == nil {
		return ""
	}
	path := probe.Creates(call)
	if path == "" || call.view.Holds(path) || !absent(path) {
		return ""
	}
	return path
}

func removeLeftover(path string, wholeTree bool) error {
	if path == "" || absent(path) {
		return nil
	}
	remove := os.Remove
	if wholeTree {
		remove = scratch.Remove
	}
	if err := remove(path); err != nil && !absent(path) {
		return fmt.Errorf("clean up outside ${WORK}: %w", err)
	}
	return nil
}

// keptFiles are what steps have made outside ${WORK} for later steps to find, by path.
// They may be altered without consent, and are removed when the run ends.
type keptFiles map[string]fs.FileInfo

// settleLeftover keeps or removes what an attempt has made outside ${WORK}. A tree that was
// moved there is never kept, as a later step could move a file of the user's into it.
func (p *plan) settleLeftover(probe *Probe, path string) error {
	keeps := probe.lasts || len(p.whole.GetPhases()) > 0 && !probe.moves
	if info, err := os.Lstat(path); keeps && err == nil {
		p.kept[path] = info
		return nil
	}
	return removeLeftover(path, probe.moves)
}

// holds reports whether the file at path is still the one that a step made.
func (k keptFiles) holds(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && os.SameFile(k[path], info)
}

// forgetGone is called after an attempt, as the inode of a file that it removed may be used again.
func (k keptFiles) forgetGone(paths []string) {
	for _, path := range paths {
		if !k.holds(path) {
			delete(k, path)
		}
	}
}

// remove takes a folder's entries before the folder.
func (k keptFiles) remove() (err error) {
	for _, path := range slices.Backward(slices.Sorted(maps.Keys(k))) {
		if k.holds(path) {
			err = errors.Join(err, removeLeftover(path, false))
		}
	}
	return err
}
