package plugins

import (
	"errors"
	"testing"

	"golang.org/x/sys/unix"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func TestReadSysctl(t *testing.T) {
	for name, want := range map[string]error{"kern.ostype": nil, "kern.no_such_name": unix.ENOENT, "kern.ostype\x00": unix.EINVAL} {
		if err := readSysctl(&Call{Attempt: &runnerv1.Attempt{Target: name}}); !errors.Is(err, want) {
			t.Errorf("%q: got %v, want %v", name, err, want)
		}
	}
}
