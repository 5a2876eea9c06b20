package main_test

import (
	"os"
	"testing"
)

// These are the needs of calls that no recorded verdict on one operation can show.

func TestCreatingAFileNeedsOnlyCreate(t *testing.T) {
	w := newWorkspace(t)
	w.answers("yes no no", w.python(`(deny file-write-data (regex #"/new$")) (deny file-write-create (regex #"/other$"))`, `
def write(name): os.write(os.open(name, os.O_WRONLY | os.O_CREAT, 0o600), b"text")
for name in "new", "new", "other": attempt(write, name)`))
	if text, err := os.ReadFile(w.path("new")); string(text) != "text" {
		t.Errorf("the new file holds %q: %v", text, err)
	}
}

func TestAUnixServerNeedsCreateAndBindAndNoMore(t *testing.T) {
	const script = `import socket
def serve(name):
    s = socket.socket(socket.AF_UNIX)
    s.bind(name)
    s.listen()
for name in "open", "uncreatable", "unbindable": attempt(serve, name)`
	const noFile = `(deny file-write-create (require-all (regex #"/uncreatable$") (vnode-type SOCKET)))`
	w := newWorkspace(t)
	w.answers("yes no no", w.python(noFile+`(allow network-bind (regex #"/(open|uncreatable)$"))`, script))
	w = newWorkspace(t)
	w.answers("yes no yes", w.python(noFile+`(allow network*)`, script))
}

func TestAProcessMaySignalItself(t *testing.T) {
	const script = `for pid in os.getpid(), os.getppid(): attempt(os.kill, pid, 0)`
	w := newWorkspace(t)
	w.answers("yes no", w.python("", script))
	w.answers("no no", w.python("(deny signal (target self))", script))
}
