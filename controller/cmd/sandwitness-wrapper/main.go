// Command sandwitness-wrapper is the interpreter of the wrappers that "sandwitness app
// patch" writes. It executes the wrapper's command, and unlike a shell it leaves the
// environment and the signals as they are.
package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/sandwitness/sandwitness/controller/internal/confining/script"
	"github.com/sandwitness/sandwitness/internal/startup"
)

// exitCannotStart is what sandwitness-exec exits with when it cannot run a program.
const exitCannotStart = 71

func main() {
	fmt.Fprintln(os.Stderr, "sandwitness-wrapper:", execute(os.Args[1:]))
	os.Exit(exitCannotStart)
}

// execute returns only if it fails.
func execute(args []string) error {
	if len(args) == 0 {
		return errors.New(`this runs the wrappers that "sandwitness app patch" writes, and is not for use by hand`)
	}
	wrapper, err := script.Read(args[0])
	if err != nil {
		return err
	}
	if wrapper.Command == nil {
		return fmt.Errorf("%s has been edited, and its command cannot be read; patch the program again with --reset", args[0])
	}
	err = startup.Exec(wrapper.Command[0], append(wrapper.Command, args[1:]...), startup.Environment())
	return fmt.Errorf("%s cannot start %s: %w", args[0], wrapper.Command[0], err)
}
