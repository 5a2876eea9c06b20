package wire

import (
	"bufio"
	"bytes"
	"io"
	"strings"
	"testing"
)

func FuzzSkipToMark(f *testing.F) {
	for _, chatter := range []string{"", "hello\n", "\x00", mark[:5], mark[:len(mark)-1]} {
		f.Add(chatter)
	}
	f.Fuzz(func(t *testing.T, chatter string) {
		if strings.Contains(chatter, mark) {
			return
		}
		if kept, err := SkipToMark(bufio.NewReader(strings.NewReader(chatter))); err == nil || kept != chatter[:min(len(chatter), keptChatter)] {
			t.Fatalf("chatter alone gave %q, %v", kept, err)
		}
		stream := bytes.NewBufferString(chatter)
		if _, err := io.WriteString(Marked{stream}, "message"); err != nil {
			t.Fatal(err)
		}
		reader := bufio.NewReader(stream)
		_, err := SkipToMark(reader)
		if rest, _ := io.ReadAll(reader); err != nil || string(rest) != "message" {
			t.Fatalf("after the mark came %q, %v", rest, err)
		}
	})
}
