// Package sibling finds the programs that are installed beside the controller.
package sibling

import (
	"os"
	"path/filepath"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

// Path returns the path of a file beside the controller's resolved path.
func Path(name string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", envelope.NotFound.Errorf("cannot tell where sandwitness is installed: %w", err)
	}
	return filepath.Join(filepath.Dir(self), name), nil
}
