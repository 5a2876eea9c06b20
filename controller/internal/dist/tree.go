package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// A tree is files by their paths.
type tree map[string][]byte

// read adds a file of the checkout, or all below a directory, under the same name.
func (t tree) read(root string) error {
	return filepath.WalkDir(root, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || strings.HasPrefix(entry.Name(), ".") {
			return err
		}
		t[name], err = os.ReadFile(name)
		return err
	})
}

func (t tree) install(prefix string) error {
	for name, content := range t {
		name = filepath.Join(prefix, name)
		if err := os.MkdirAll(filepath.Dir(name), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(name, content, 0o644); err != nil {
			return err
		}
	}
	return nil
}

// archive returns a .tar.gz with everything under top. Owners, modes, times and
// order owe nothing to this machine, so the same files give the same bytes.
func (t tree) archive(top string, date time.Time) ([]byte, error) {
	headers := map[string]*tar.Header{}
	for name, content := range t {
		header := &tar.Header{Name: path.Join(top, name), Size: int64(len(content)), Mode: 0o644, ModTime: date}
		if path.Dir(name) == binDir || path.Ext(name) == ".sh" {
			header.Mode = 0o755
		}
		headers[header.Name] = header
		for dir := path.Dir(header.Name); dir != "."; dir = path.Dir(dir) {
			headers[dir+"/"] = &tar.Header{Name: dir + "/", Typeflag: tar.TypeDir, Mode: 0o755, ModTime: date}
		}
	}

	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	writer := tar.NewWriter(compressor)
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		if err := writer.WriteHeader(headers[name]); err != nil {
			return nil, err
		}
		if _, err := writer.Write(t[strings.TrimPrefix(name, top+"/")]); err != nil {
			return nil, err
		}
	}
	err := errors.Join(writer.Close(), compressor.Close())
	return packed.Bytes(), err
}
