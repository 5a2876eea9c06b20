package libsandbox

import (
	"errors"
	"syscall"
	"testing"
)

func TestExtensionCalls(t *testing.T) {
	l, err := double(t, "PLAIN")
	if err != nil {
		t.Fatal(err)
	}
	token, err := l.IssueFile("class", "/é f")
	if err != nil || token != "signed;class;/é f" {
		t.Fatalf("issuing: %q, %v", token, err)
	}
	for path, want := range map[string]syscall.Errno{"/closed": syscall.EPERM, "/a\x00b": syscall.EINVAL} {
		if _, err := l.IssueFile("class", path); !errors.Is(err, want) {
			t.Errorf("issuing for %q: got %v, want %v", path, err, want)
		}
	}
	// The double's handle has 64 bits, of which the low 32 alone would read as -1.
	handle, err := l.Consume(token)
	if err != nil || handle != 0x1ffffffff {
		t.Fatalf("consuming: %#x, %v", handle, err)
	}
	for _, altered := range []string{"x" + token, token + "\x00x"} {
		if _, err := l.Consume(altered); !errors.Is(err, syscall.EINVAL) {
			t.Errorf("consuming %q: %v", altered, err)
		}
	}
	if err := l.Release(handle); err != nil {
		t.Errorf("releasing: %v", err)
	}
	if err := l.Release(handle); !errors.Is(err, syscall.EINVAL) {
		t.Errorf("releasing again: %v", err)
	}
}
