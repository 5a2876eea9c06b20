package spelling_test

import (
	"testing"

	"github.com/sandwitness/sandwitness/internal/spelling"
)

func TestSlip(t *testing.T) {
	known := []string{"file-read*", "file-read-metadata", "port-set", "nvram-get", "system-sched", "uid", "STRICT", "DIR_A", "PORT1", "ALLOW_NET"}
	for name, want := range map[string]string{
		"file-raed*": "file-read*", "file-read": "file-read*", "fileread*": "file-read*", "file_read*": "file-read*", "file-raed": "file-read*",
		"file-read-metdta": "file-read-metadata", "strict": "STRICT", "STRCT": "STRICT", "allow-net": "ALLOW_NET", "udi": "uid",
		"port-get": "", "system-chud": "", "gid": "", "DIR_B": "", "PORT2": "", "PORT": "", "ALLOW_GPU": "", "STRUCK": "", "": "",
	} {
		if got := spelling.Slip(name, known); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
}
