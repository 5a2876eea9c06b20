// Package filetree copies a file or a folder of the user's, by way of a tar stream so that
// the copy can be made on another machine. Links are copied as links, and never followed.
package filetree

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const maxEntries = 300_000

// A Budget is how much may be copied. Each [Survey] uses up some of it.
type Budget struct {
	entries         int
	maxBytes, bytes int64
}

// NewBudget returns the budget of one run, which is smaller if the copies go to another machine.
func NewBudget(remote bool) *Budget {
	if remote {
		return &Budget{maxBytes: 1 << 30}
	}
	return &Budget{maxBytes: 4 << 30}
}

// A Tree lists what is to be copied.
type Tree struct {
	// LeftOut names the FIFOs, sockets and devices, which have no content to copy.
	LeftOut []string

	root string
	// names are relative to root, which is ".". A folder comes before what it holds.
	names []string
}

// Survey lists source, which is relative to dir, and reads no file. Only source itself may be
// reached through a link. The folder where copies go is passed over, if scratch is its
// physical path and dir is absolute.
func Survey(ctx context.Context, dir, source, scratch string, budget *Budget) (*Tree, error) {
	if !filepath.IsAbs(source) && dir != "" {
		// Not Join, which would cancel ".." against a name that may be a link.
		source = dir + "/" + source
	}
	root, err := filepath.EvalSymlinks(source)
	if err != nil {
		return nil, err
	}
	// Counting comes first because it is much the quicker, and may be enough for a refusal.
	tree := &Tree{root: root}
	if err := tree.list(ctx, scratch, budget); err != nil {
		return nil, err
	}
	return tree, tree.weigh(budget)
}

func (t *Tree) list(ctx context.Context, scratch string, budget *Budget) error {
	return filepath.WalkDir(t.root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case path == scratch:
			return fs.SkipDir
		case entry.Type()&^(fs.ModeDir|fs.ModeSymlink) == 0:
			name, _ := filepath.Rel(t.root, path) // path is below the root
			t.names = append(t.names, name)
		case path == t.root:
			return fmt.Errorf("%s is neither a file nor a folder", path)
		default:
			t.LeftOut = append(t.LeftOut, path)
		}
		if budget.entries++; budget.entries > maxEntries {
			return errors.New("it is past the limit of 300,000 files and folders")
		}
		return nil
	})
}

func (t *Tree) weigh(budget *Budget) error {
	for _, name := range t.names {
		info, err := os.Lstat(filepath.Join(t.root, name))
		if err != nil {
			return err
		}
		if info.Mode().IsRegular() {
			budget.bytes += info.Size()
		}
		if budget.bytes > budget.maxBytes {
			return fmt.Errorf("it is past the limit of %d GiB", budget.maxBytes>>30)
		}
	}
	return nil
}
