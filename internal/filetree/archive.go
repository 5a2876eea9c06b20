package filetree

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
)

// Pack writes the tree as a tar stream, with permission bits and times but no owners.
func (t *Tree) Pack(ctx context.Context, w io.Writer) error {
	archive := tar.NewWriter(w)
	for _, name := range t.names {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := packEntry(archive, filepath.Join(t.root, name), name); err != nil {
			return err
		}
	}
	return archive.Close()
}

func packEntry(archive *tar.Writer, path, name string) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	// Only PAX keeps fractions of a second, which make(1) compares.
	header := &tar.Header{Name: name, Mode: int64(info.Mode().Perm()), ModTime: info.ModTime(), Format: tar.FormatPAX}
	switch info.Mode().Type() {
	case fs.ModeDir:
		header.Typeflag = tar.TypeDir
		return archive.WriteHeader(header)
	case fs.ModeSymlink:
		header.Typeflag = tar.TypeSymlink
		if header.Linkname, err = os.Readlink(path); err != nil {
			return err
		}
		return archive.WriteHeader(header)
	}
	// The flags are for a file that has just been replaced by a link or a FIFO.
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	header.Typeflag, header.Size = tar.TypeReg, info.Size()
	if err := archive.WriteHeader(header); err != nil {
		return err
	}
	if _, err := io.CopyN(archive, file, header.Size); err != nil {
		return fmt.Errorf("copy %s: %w", path, err)
	}
	return nil
}

// Unpack makes what Pack wrote at name in root, and can write nothing outside root.
// A folder may be there already, but no file is replaced.
func Unpack(r io.Reader, root *os.Root, name string) error {
	archive := tar.NewReader(r)
	var folders []*tar.Header
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		header.Name = filepath.Join(name, header.Name)
		if err := unpackEntry(archive, root, header); err != nil {
			return err
		}
		// The root keeps its own mode, which keeps other users out.
		if header.Typeflag == tar.TypeDir && header.Name != "." {
			folders = append(folders, header)
		}
	}
	// A folder gets its mode once it is filled, as it may be read-only.
	for _, header := range slices.Backward(folders) {
		if err := errors.Join(root.Chtimes(header.Name, header.ModTime, header.ModTime), root.Chmod(header.Name, permissions(header))); err != nil {
			return err
		}
	}
	return nil
}

func unpackEntry(archive *tar.Reader, root *os.Root, header *tar.Header) error {
	switch header.Typeflag {
	case tar.TypeDir:
		return root.MkdirAll(header.Name, 0o700)
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	case tar.TypeReg:
		file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, archive)
		return errors.Join(err, file.Chmod(permissions(header)), file.Close(), root.Chtimes(header.Name, header.ModTime, header.ModTime))
	}
	return fmt.Errorf("%s is no file, folder or link", header.Name)
}

func permissions(header *tar.Header) fs.FileMode { return fs.FileMode(header.Mode).Perm() }
