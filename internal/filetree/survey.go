// Package filetree copies a file or a folder of the user's, by way of a tar stream so that
// the copy can be made on another machine. Links are copied as links, and never followed.
package filetree

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// A Budget is how much may be copied. Each [Survey] uses up some of it.
type Budget struct {
	maxEntries, entries int
	maxBytes, bytes     int64
}

// NewBudget returns the budget of one run, which is smaller if the copies go to another machine.
func NewBudget(remote bool) *Budget {
	if remote {
		return &Budget{maxEntries: 300_000, maxBytes: 1 << 30}
	}
	return &Budget{maxEntries: 300_000, maxBytes: 4 << 30}
}

func (b *Budget) spend(info fs.FileInfo) error {
	b.entries++
	if info.Mode().IsRegular() {
		b.bytes += info.Size()
	}
	switch {
	case b.entries > b.maxEntries:
		return fmt.Errorf("it is past the limit of %d files and folders", b.maxEntries)
	case b.bytes > b.maxBytes:
		return fmt.Errorf("it is past the limit of %d GiB", b.maxBytes>>30)
	}
	return nil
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
// reached through a link. The folder scratch, where copies go, is passed over.
func Survey(ctx context.Context, dir, source, scratch string, budget *Budget) (*Tree, error) {
	if !filepath.IsAbs(source) && dir != "" {
		// Not Join, which would cancel ".." against a name that may be a link.
		source = dir + "/" + source
	}
	root, err := filepath.EvalSymlinks(source)
	if err != nil {
		return nil, err
	}
	scratchInfo, _ := os.Stat(scratch) // one that is not there yet needs no passing over
	tree := &Tree{root: root}
	return tree, filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		switch {
		case err != nil:
			return err
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case os.SameFile(info, scratchInfo):
			return fs.SkipDir
		case info.Mode().Type()&^(fs.ModeDir|fs.ModeSymlink) == 0:
			name, _ := filepath.Rel(root, path) // path is below root
			tree.names = append(tree.names, name)
		case path == root:
			return fmt.Errorf("%s is neither a file nor a folder", path)
		default:
			tree.LeftOut = append(tree.LeftOut, path)
		}
		return budget.spend(info)
	})
}
