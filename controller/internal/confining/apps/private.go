package apps

import (
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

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
			if othersCanWrite(info) {
				return envelope.BadPolicy.Errorf("%s is refused, as other users can change %s\nhint: that must be yours or root's; then use chmod go-w", file, path)
			}
		}
	}
	return nil
}

func othersCanWrite(info fs.FileInfo) bool {
	stat := info.Sys().(*syscall.Stat_t)
	if owner := int(stat.Uid); owner != os.Geteuid() && owner != 0 {
		return true
	}
	if info.IsDir() && info.Mode()&fs.ModeSticky != 0 {
		return false
	}
	// Where each user has a group of their own, the usual umask lets that group write.
	ownGroup := stat.Gid == stat.Uid && int(stat.Gid) == os.Getegid()
	return info.Mode()&0o002 != 0 || (info.Mode()&0o020 != 0 && !ownGroup)
}
