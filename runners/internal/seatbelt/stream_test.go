package seatbelt

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// fakeLog gives a recording whose log command shows only what is emitted while it runs.
// As on a Mac, the first marker comes too early, and reports lag until a later one.
func fakeLog(t *testing.T) (r *Recording, emit func(line string)) {
	dir := t.TempDir()
	fifo := filepath.Join(dir, "kernel")
	if err := unix.Mkfifo(fifo, 0o600); err != nil {
		t.Fatal(err)
	}
	kernel, err := os.OpenFile(fifo, os.O_RDWR, 0)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { kernel.Close() })
	var pending string
	emit = func(line string) { pending += line + "\n" }
	markers := 0
	return &Recording{
		Tag: "TAG", Timeout: time.Minute,
		Program: script(t, dir, "log", `case "$*" in "stream --style ndjson --level debug --predicate "*'"TAG"'*) ;; *) exit 64;; esac
echo 'Filtering the log data using "TAGREADY"'; exec cat "${0%/*}/kernel"`),
		Mark: func(tag string) error {
			if markers++; markers == 1 {
				return nil
			}
			emit(logged("true(7) allow file-read-data /marker", tag))
			_, err := kernel.WriteString(pending)
			pending = ""
			return err
		},
	}, emit
}

func logged(report, tag string) string {
	line, _ := json.Marshal(map[string]string{"eventType": "logEvent", "eventMessage": "Sandbox: " + report + "\n" + tag})
	return string(line)
}

func TestRecordingFollowsTheStream(t *testing.T) {
	const want = `{"operation":"file-read-data","kind":"path","target":"/a","allowed":true}` + "\n"
	for notice, warns := range map[string]bool{
		"": false, `{"eventType":"lossEvent"}`: true, "=== Messages dropped during live streaming": true, `{"eventMess`: true,
	} {
		r, emit := fakeLog(t)
		if err := r.Start(); err != nil {
			t.Fatal(err)
		}
		emit(logged("cat(8) allow file-read-data /a", "TAG"))
		emit(notice)
		emit(logged("cat(9) allow file-read-data /a", "TAG"))
		emit(logged("other(10) allow file-read-data /b", "OTHER"))
		var record strings.Builder
		if warning, err := r.Finish(&record); err != nil || (warning != nil) != warns || record.String() != want {
			t.Errorf("%q: got %q, %v, %v", notice, record.String(), warning, err)
		}
	}
}

func TestRecordingSaysWhyItCannotStart(t *testing.T) {
	for body, want := range map[string]string{
		`echo "log: Must be admin to run 'stream' command" >&2; exit 77`: "Must be admin",
		"exec sleep 600": "delivered no report",
	} {
		r := Recording{Program: script(t, t.TempDir(), "log", body), Tag: "TAG", Mark: func(string) error { return nil }, Timeout: time.Minute}
		if strings.Contains(body, "sleep") {
			r.Timeout = time.Millisecond
		}
		if err := r.Start(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", body, err)
		}
	}
}

func TestRecordingWarnsOfAStreamThatEnded(t *testing.T) {
	r, _ := fakeLog(t)
	if err := r.Start(); err != nil {
		t.Fatal(err)
	}
	if err := r.stream.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	<-r.ended
	if warning, err := r.Finish(&strings.Builder{}); err != nil || warning == nil || !strings.Contains(warning.Error(), "ended early") {
		t.Errorf("got %v, %v", warning, err)
	}
}
