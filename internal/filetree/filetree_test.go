package filetree

import (
	"archive/tar"
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestUnpackStaysInItsRoot(t *testing.T) {
	dir := t.TempDir()
	inside := filepath.Join(dir, "inside")
	if err := os.Mkdir(inside, 0o700); err != nil {
		t.Fatal(err)
	}
	root, err := os.OpenRoot(inside)
	if err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	unpack := func(header tar.Header) error {
		var stream bytes.Buffer
		archive := tar.NewWriter(&stream)
		if err := errors.Join(archive.WriteHeader(&header), archive.Close()); err != nil {
			t.Fatal(err)
		}
		return Unpack(&stream, root, ".")
	}
	if err := errors.Join(unpack(tar.Header{Name: "file"}), unpack(tar.Header{Name: "out", Typeflag: tar.TypeSymlink, Linkname: dir})); err != nil {
		t.Fatal(err)
	}
	for _, header := range []tar.Header{{Name: "../new"}, {Name: "out/new"}, {Name: "out/new", Typeflag: tar.TypeDir}, {Name: "file"}, {Name: "pipe", Typeflag: tar.TypeFifo}} {
		if unpack(header) == nil {
			t.Errorf("%s was unpacked", header.Name)
		}
	}
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("beside the root there is %v", entries)
	}
}

func TestSurveysShareTheLimitOnEntries(t *testing.T) {
	dir, budget := t.TempDir(), NewBudget(false)
	budget.entries = maxEntries - 1
	if _, err := Survey(t.Context(), dir, ".", "", budget); err != nil {
		t.Fatal(err)
	}
	if _, err := Survey(t.Context(), dir, ".", "", budget); err == nil || !strings.Contains(err.Error(), "300,000") {
		t.Errorf("got %v", err)
	}
}
