package report

import (
	"fmt"
	"os"
)

// Progress is a line on stderr that is rewritten in place. It shows only on a terminal.
type Progress struct{ live bool }

// NewProgress shows nothing yet.
func NewProgress() *Progress {
	return &Progress{live: takesEscapes(os.Stderr)}
}

// Show replaces the line.
func (p *Progress) Show(done, total, failed int) {
	if p.live {
		fmt.Fprintf(os.Stderr, "\r\x1b[K%d of %s, %d failed", done, count(total, "specimen"), failed)
	}
}

// Clear removes it, to make way for other output.
func (p *Progress) Clear() {
	if p.live {
		fmt.Fprint(os.Stderr, "\r\x1b[K")
	}
}
