package report

import (
	"fmt"
	"os"

	"golang.org/x/term"
)

// Progress is a line on stderr that is rewritten in place. It shows only on a terminal.
type Progress struct{ live, shown bool }

// NewProgress shows nothing yet.
func NewProgress() *Progress {
	return &Progress{live: term.IsTerminal(int(os.Stderr.Fd())) && os.Getenv("TERM") != "dumb"}
}

// Show replaces the line.
func (p *Progress) Show(done, total, failed int) {
	if p.live {
		p.shown = true
		fmt.Fprintf(os.Stderr, "\r\x1b[K%d of %s, %d failed", done, count(total, "specimen"), failed)
	}
}

// Clear removes it, to make way for other output.
func (p *Progress) Clear() {
	if p.shown {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
		p.shown = false
	}
}
