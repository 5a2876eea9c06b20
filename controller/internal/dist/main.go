// Command dist packages Sandwitness, for "make dist" and "make install".
package main

import (
	"bytes"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"
)

const usage = `usage, from the top of the checkout:
  dist share PREFIX             install the manual pages and completions
  dist archives DIR OS/ARCH...  write an archive for each target, and SHA256SUMS`

func main() {
	log.SetFlags(0)
	// What root installs must be readable by everyone.
	syscall.Umask(0o022)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("dist: ", err)
	}
}

func run(args []string) error {
	epoch := os.Getenv("SOURCE_DATE_EPOCH")
	seconds, err := strconv.ParseInt(epoch, 10, 64)
	if err != nil {
		return fmt.Errorf("SOURCE_DATE_EPOCH is %q, which is no number of seconds", epoch)
	}
	date := time.Unix(seconds, 0).UTC()
	switch {
	case len(args) == 2 && args[0] == "share":
		files, err := helpFiles(date)
		if err != nil {
			return err
		}
		return files.install(args[1])
	case len(args) > 2 && args[0] == "archives":
		return release(args[1], args[2:], date)
	}
	return errors.New(usage)
}

// goTool runs the go command with env added to ours, and returns its output.
func goTool(env []string, args ...string) ([]byte, error) {
	var stderr bytes.Buffer
	command := exec.Command("go", args...)
	command.Env = append(os.Environ(), env...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return output, nil
}
