package wire

import (
	"bufio"
	"io"
	"slices"
)

// mark comes before each message on a stream that a launcher may print to as well. Its
// first byte occurs in it only once.
const mark = "\x00sandwitness\x01"

// keptChatter is how much of what a launcher printed is kept for an error.
const keptChatter = 4096

// Marked puts the mark before each write.
type Marked struct{ To io.Writer }

func (m Marked) Write(p []byte) (int, error) {
	n, err := m.To.Write(slices.Concat([]byte(mark), p))
	return max(n-len(mark), 0), err
}

// SkipToMark reads past the next mark. If there is none, it returns the start of what it read.
func SkipToMark(r *bufio.Reader) (chatter string, err error) {
	var skipped []byte
	for matched := 0; matched < len(mark); {
		b, err := r.ReadByte()
		if err != nil {
			return string(skipped), err
		}
		if len(skipped) < keptChatter {
			skipped = append(skipped, b)
		}
		if b != mark[matched] {
			matched = 0
		}
		if b == mark[matched] {
			matched++
		}
	}
	return "", nil
}
