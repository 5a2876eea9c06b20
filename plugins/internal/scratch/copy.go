package scratch

import (
	"bytes"
	"compress/gzip"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/sandwitness/sandwitness/internal/filetree"
	"github.com/sandwitness/sandwitness/plugins/internal/tree"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func (d *Dir) makeCopies(ctx context.Context, copies []*runnerv1.CopyFixture) error {
	budget := filetree.NewBudget(false)
	for _, fixture := range copies {
		err := d.place(fixture.Path, tree.View.Resolve, func(path string) error { return d.copyTo(ctx, path, fixture, budget) })
		if err != nil {
			return err
		}
	}
	return nil
}

func (d *Dir) copyTo(ctx context.Context, path string, fixture *runnerv1.CopyFixture, budget *filetree.Budget) error {
	archive, err := d.openArchive(ctx, fixture, budget)
	if err != nil {
		return err
	}
	defer archive.Close()
	root, err := os.OpenRoot(d.Path)
	if err != nil {
		return err
	}
	defer root.Close()
	name, _ := filepath.Rel(d.Path, path) // place has seen that path is below
	return filetree.Unpack(archive, root, name)
}

// openArchive returns the tar stream that came with the request, or else makes one as it is read.
func (d *Dir) openArchive(ctx context.Context, fixture *runnerv1.CopyFixture, budget *filetree.Budget) (io.ReadCloser, error) {
	if len(fixture.Archive) > 0 {
		return gzip.NewReader(bytes.NewReader(fixture.Archive))
	}
	source, err := filetree.Survey(ctx, fixture.SourceDir, fixture.Source, d.Path, budget)
	if err != nil {
		return nil, err
	}
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(source.Pack(ctx, writer)) }()
	return reader, nil
}

// removeCopied makes way for file fixtures that replace copied files. It runs before any other is made.
func (d *Dir) removeCopied(files []*runnerv1.FileFixture) error {
	view := tree.View{Dir: d.Path}
	for _, file := range files {
		path := view.Entry(file.Path)
		if info, err := os.Lstat(path); err == nil && !info.IsDir() && view.Holds(path) {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}
