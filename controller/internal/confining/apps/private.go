package apps

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/shell"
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
			switch {
			case registry.OtherOwns(info):
				return envelope.BadPolicy.Errorf("%s is refused, as other users can change %s, which is neither yours nor root's\n"+
					"hint: move the file. In a user namespace, where root's folders seem to be nobody's, use \"sandwitness exec -f\"", file, path)
			case !sticky && registry.OthersMayWrite(info):
				return envelope.BadPolicy.Errorf("%s is refused, as other users can change %s\nhint: run %s", file, path, shell.Join("chmod", "go-w", path))
			}
		}
	}
	return nil
}
