package host_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/sandwitness/sandwitness/internal/host"
)

func TestReplace(t *testing.T) {
	kind := host.OutputKind{Name: "report", Recognise: func(head []byte) bool { return bytes.HasPrefix(head, []byte("report")) }}
	for name, c := range map[string]struct {
		appears, want string
		failure       error
	}{
		"an earlier report":            {appears: "report, the first", want: "report 2"},
		"a file made during the work":  {appears: "notes", want: "notes"},
		"a report that cannot be made": {appears: "report 1", want: "report 1", failure: io.ErrShortWrite},
	} {
		output := host.Output{Flag: "--report", Path: filepath.Join(t.TempDir(), "file"), Kind: kind}
		if err := errors.Join(host.CheckOutputs(output), os.WriteFile(output.Path, []byte(c.appears), 0o600)); err != nil {
			t.Fatal(err)
		}
		err := output.Replace(func(w io.Writer) error {
			_, err := io.WriteString(w, "report 2")
			return errors.Join(err, c.failure)
		})
		got, _ := os.ReadFile(output.Path)
		if kept := c.want == c.appears; string(got) != c.want || (err != nil) != kept {
			t.Errorf("%s: the file holds %q, want %q; the error is %v", name, got, c.want, err)
		}
	}
}
