package launch

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// settled is the age past which a file cannot change again within the same tick
// of the file system's clock, and so keep its ctime.
const settled = 100 * time.Millisecond

// hashes holds a func() string for each [revision] that this process has begun to hash.
var hashes sync.Map

// A revision is one content of a file, provided that the file has settled.
type revision struct{ path, stamp string }

// hashInBackground starts on a built-in runner's SHA-256, and returns a function that
// waits for it, which gives "" if the file is unreadable. Hashing takes longer than a
// run, so launches share the work and the answer is remembered in cache. It labels
// evidence, and must never be what decides whether to trust a binary.
func hashInBackground(path, cache string) func() string {
	unreadable := func() string { return "" }
	// Opened now, the file is the one about to run even if an upgrade replaces it.
	file, err := os.Open(path)
	if err != nil {
		return unreadable
	}
	var stat unix.Stat_t
	if err := unix.Fstat(int(file.Fd()), &stat); err != nil {
		file.Close()
		return unreadable
	}
	key := revision{path, fmt.Sprintf("%d %d %d %d ", stat.Dev, stat.Ino, stat.Size, stat.Ctim.Nano())}
	isSettled := time.Since(time.Unix(stat.Ctim.Unix())) > settled
	sum := sync.OnceValue(func() string {
		defer file.Close()
		if !isSettled || cache == "" {
			return hashOf(file)
		}
		return cachedHash(file, key, cache)
	})
	if isSettled {
		if begun, found := hashes.LoadOrStore(key, sum); found {
			file.Close()
			return begun.(func() string)
		}
	}
	go sum()
	return sum
}

func cachedHash(file io.Reader, key revision, cache string) string {
	name := sha256.Sum256([]byte(key.path))
	entry := filepath.Join(cache, "hashes", hex.EncodeToString(name[:8]))
	if remembered, err := os.ReadFile(entry); err == nil {
		if sum, ok := strings.CutPrefix(string(remembered), key.stamp); ok && len(sum) == 2*sha256.Size {
			return sum
		}
	}
	sum := hashOf(file)
	// A reader takes a half-written entry for a miss, and a miss only costs time.
	if os.MkdirAll(filepath.Dir(entry), 0o700) == nil {
		_ = os.WriteFile(entry, []byte(key.stamp+sum), 0o600)
	}
	return sum
}

func hashOf(file io.Reader) string {
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return ""
	}
	return hex.EncodeToString(hash.Sum(nil))
}
