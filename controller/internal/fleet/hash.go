package fleet

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// settled is the age past which a file cannot change again within the same tick
// of the file system's clock, and so keep its ctime.
const settled = 100 * time.Millisecond

// cacheDir is the per-user directory for what can be made again, or "".
func cacheDir() string {
	dir, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	return filepath.Join(dir, "sandwitness")
}

// cachedHash returns the SHA-256 of a built-in runner, or "" if it is unreadable.
// Hashing takes longer than a run, so the answer is remembered in cache. It
// labels evidence, and must never be what decides whether to trust a binary.
func cachedHash(file *os.File, cache string) string {
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		return ""
	}
	identity := fmt.Sprintf("%d %d %d %d ", stat.Dev, stat.Ino, stat.Size, stat.Ctim.Nano())
	name := sha256.Sum256([]byte(file.Name()))
	entry := filepath.Join(cache, "hashes", hex.EncodeToString(name[:8]))
	if remembered, err := os.ReadFile(entry); cache != "" && err == nil {
		if sum, ok := strings.CutPrefix(string(remembered), identity); ok && len(sum) == 2*sha256.Size {
			return sum
		}
	}

	worthKeeping := cache != "" && time.Since(time.Unix(stat.Ctim.Unix())) > settled
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	sum := hex.EncodeToString(hash.Sum(nil))
	// A reader takes a half-written entry for a miss, and a miss only costs time.
	if worthKeeping && os.MkdirAll(filepath.Dir(entry), 0o700) == nil {
		_ = os.WriteFile(entry, []byte(identity+sum), 0o600)
	}
	return sum
}
