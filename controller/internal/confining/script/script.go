// Package script writes and reads a script that does nothing but execute one command:
//
//	#!INTERPRETER
//	# COMMENT
//	exec 'WORD' 'WORD' "$@"
//
// A shell can run it, and so can sandwitness-wrapper.
package script

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/sandwitness/sandwitness/internal/shell"
)

// A Script executes Command, followed by its own arguments.
type Script struct {
	Interpreter, Comment string
	// Command is nil if what follows the comment is not in the form above.
	Command []string
}

const (
	ending = ` "$@"` + "\n"
	// sizeLimit is more than a command line may hold.
	sizeLimit = 4 << 20
)

func (s Script) String() string {
	text := "#!" + s.Interpreter + "\n# " + s.Comment + "\nexec"
	for _, word := range s.Command {
		text += " " + shell.Quote(word)
	}
	return text + ending
}

var errNotScript = errors.New("it does not start with a #! line and a comment")

// Read reads a script. It reads only two bytes of a file that does not start with #!.
func Read(path string) (Script, error) {
	// Opening a FIFO would block.
	if info, err := os.Stat(path); err != nil {
		return Script{}, err
	} else if !info.Mode().IsRegular() {
		return Script{}, fmt.Errorf("%s is not a regular file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return Script{}, err
	}
	defer file.Close()
	var magic [2]byte
	if _, err := io.ReadFull(file, magic[:]); err != nil || string(magic[:]) != "#!" {
		return Script{}, fmt.Errorf("%s: %w", path, errNotScript)
	}
	text, err := io.ReadAll(io.LimitReader(file, sizeLimit))
	if err != nil {
		return Script{}, err
	}
	lines := strings.SplitN(string(text), "\n", 3)
	if len(lines) < 3 || !strings.HasPrefix(lines[1], "# ") {
		return Script{}, fmt.Errorf("%s: %w", path, errNotScript)
	}
	return Script{lines[0], lines[1][len("# "):], parseCommand(lines[2])}, nil
}

// parseCommand undoes [shell.Quote] for each word.
func parseCommand(text string) (words []string) {
	text, execs := strings.CutPrefix(text, "exec")
	text, passesArguments := strings.CutSuffix(text, ending)
	if !execs || !passesArguments {
		return nil
	}
	for text != "" {
		if rest, ok := strings.CutPrefix(text, " '"); ok {
			words, text = append(words, ""), rest
		} else if rest, ok := strings.CutPrefix(text, `\''`); ok && words != nil {
			words[len(words)-1] += "'"
			text = rest
		} else {
			return nil
		}
		quoted, rest, closed := strings.Cut(text, "'")
		if !closed {
			return nil
		}
		words[len(words)-1] += quoted
		text = rest
	}
	return words
}
