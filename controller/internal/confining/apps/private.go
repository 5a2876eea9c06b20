package apps

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

// checkPrivate refuses a file that another user could rewrite, or replace by way
// of a folder above it or above a link to it.
func checkPrivate(file string) error {
	target, err := filepath.EvalSymlinks(file)
	if err != nil {
		return err
	}
	for _, path := range []string{file, target} {
		for ; path != filepath.Dir(path); path = filepath.Dir(path) {
			info, err := os.Stat(path)
			if err != nil {
				return err
			}
			// In a sticky folder, only the folder's owner can replace what is not theirs.
			sticky := info.IsDir() && info.Mode()&fs.ModeSticky != 0
			if registry.OtherOwns(info) || !sticky && registry.OthersMayWrite(info) {
				return envelope.BadPolicy.Errorf("%s is refused, as other users can change %s\nhint: that must be yours or root's; then use chmod go-w", file, path)
			}
		}
	}
	return nil
}
