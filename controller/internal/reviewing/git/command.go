package git

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// maxListing bounds what git may print, other than a file.
const maxListing = 64 << 20

// run returns what git prints in a folder, up to one byte past a limit. It is only for commands
// that read objects as they are stored, and so run no hook, filter or textconv program.
func run(dir string, limit int, args ...string) ([]byte, error) {
	command := exec.Command("git", append([]string{"-C", dir, "--no-replace-objects", "-c", "core.fsmonitor=false"}, args...)...)
	// A partial clone would fetch what it lacks, through programs that its configuration names.
	command.Env = append(slices.DeleteFunc(os.Environ(), picksRepository), "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=")
	var complaint bytes.Buffer
	command.Stderr = &complaint
	stdout, err := command.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, fmt.Errorf("cannot run git: %w", err)
	}
	output, err := io.ReadAll(io.LimitReader(stdout, int64(limit)+1))
	stdout.Close()
	if failure := command.Wait(); failure != nil && len(output) <= limit {
		return nil, errors.New("git: " + cmp.Or(strings.TrimSpace(complaint.String()), failure.Error()))
	}
	return output, err
}

// line is run for a command that prints one line.
func line(dir string, args ...string) (string, error) {
	output, err := run(dir, maxListing, args...)
	return strings.TrimSuffix(string(output), "\n"), err
}

// picksRepository is true of the variables that git sets for a hook. They would make any folder the top of its repository.
func picksRepository(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	return slices.Contains([]string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE"}, name)
}
