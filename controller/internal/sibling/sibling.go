// Package sibling finds the programs that are installed beside the controller.
package sibling

import (
	"os"
	"path/filepath"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

// Self returns the controller's physical path. On macOS and OpenBSD, [os.Executable]
// gives the path by which it was started, with any links and dots.
func Self() (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", envelope.NotFound.Errorf("cannot tell where sandwitness is installed: %w", err)
	}
	return self, nil
}

// Path returns the path of a file beside the controller.
func Path(name string) (string, error) {
	self, err := Self()
	if err != nil {
		return "", err
	}
	return filepath.Join(filepath.Dir(self), name), nil
}
