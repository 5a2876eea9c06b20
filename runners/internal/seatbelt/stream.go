package seatbelt

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"
)

// The tag of a marker is the run's own, and then one of these.
const (
	readySuffix = "READY"
	doneSuffix  = "DONE"
)

const (
	markerInterval = 100 * time.Millisecond
	longestRecord  = 16 << 20
)

// A Recording follows the log while a program runs under a [Reporting] profile. macOS
// never stores the report of an allowed access, so only "log stream" can show it.
type Recording struct {
	// Program is the log command.
	Program string
	Tag     string
	// Mark runs a short program under a Reporting profile with this tag. Once its
	// report arrives the stream is live, and has delivered what came before.
	Mark func(tag string) error
	// Timeout bounds each wait for a marker.
	Timeout time.Duration

	stream             *exec.Cmd
	stderr             bytes.Buffer
	ready, done, ended chan struct{}
	// These belong to follow until ended is closed.
	accesses []recorded
	lossy    bool
	fault    error
}

// Start returns once the stream has shown that it delivers reports.
func (r *Recording) Start() error {
	predicate := fmt.Sprintf(`(%s AND eventMessage CONTAINS "%s") OR type == lossEvent`, fromSandbox, r.Tag)
	r.stream = exec.Command(r.Program, "stream", "--style", "ndjson", "--level", "debug", "--predicate", predicate)
	// In a group of its own, it outlives the Ctrl-C that ends the program.
	r.stream.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	r.stream.Stderr = &r.stderr
	output, err := r.stream.StdoutPipe()
	if err == nil {
		err = r.stream.Start()
	}
	if err != nil {
		return fmt.Errorf("cannot follow the unified log: %w", err)
	}
	r.ready, r.done, r.ended = make(chan struct{}), make(chan struct{}), make(chan struct{})
	go r.follow(output)
	if err := r.await(readySuffix, r.ready); err != nil {
		r.stop()
		return r.explain(err)
	}
	return nil
}

// Finish drains the stream and writes each distinct access. It returns a
// warning if some may be missing, as what did arrive is still worth having.
func (r *Recording) Finish(to io.Writer) (warning, err error) {
	warning = r.await(doneSuffix, r.done)
	r.stop()
	if warning != nil {
		warning = r.explain(warning)
	} else if r.lossy {
		warning = errors.New("the unified log dropped or garbled some reports")
	}
	for _, access := range r.accesses {
		if err := json.NewEncoder(to).Encode(access); err != nil {
			return warning, err
		}
	}
	return warning, nil
}

// await repeats a marker until it is seen, as any one report may be dropped.
func (r *Recording) await(suffix string, seen <-chan struct{}) error {
	for deadline := time.Now().Add(r.Timeout); time.Now().Before(deadline); {
		if err := r.Mark(r.Tag + suffix); err != nil {
			return err
		}
		select {
		case <-seen:
			return nil
		case <-r.ended:
			return cmp.Or(r.fault, errors.New("log stream ended early"))
		case <-time.After(markerInterval):
		}
	}
	return fmt.Errorf("log stream delivered no report within %v", r.Timeout)
}

func (r *Recording) stop() {
	_ = syscall.Kill(-r.stream.Process.Pid, syscall.SIGKILL) // It may have ended.
	<-r.ended
	_ = r.stream.Wait() // It was killed, or await has told of its end.
}

// explain adds what the stopped stream said.
func (r *Recording) explain(cause error) error {
	if said := strings.TrimSpace(r.stderr.String()); said != "" {
		cause = fmt.Errorf("%w: %s", cause, said)
	}
	return fmt.Errorf("cannot follow the unified log: %w\nhint: that takes an administrator's account, outside any sandbox", cause)
}

func (r *Recording) follow(output io.Reader) {
	defer close(r.ended)
	ready, done := sync.OnceFunc(func() { close(r.ready) }), sync.OnceFunc(func() { close(r.done) })
	seen := map[recorded]bool{}
	lines := bufio.NewScanner(output)
	lines.Buffer(nil, longestRecord)
	for lines.Scan() {
		var record struct{ EventType, EventMessage string }
		switch line := lines.Bytes(); {
		case !bytes.HasPrefix(line, []byte("{")): // the banner, or a notice
			r.lossy = r.lossy || bytes.HasPrefix(line, []byte("=== Messages dropped"))
		case json.Unmarshal(line, &record) != nil, record.EventType == "lossEvent":
			r.lossy = true
		case strings.Contains(record.EventMessage, r.Tag+readySuffix):
			ready()
		case strings.Contains(record.EventMessage, r.Tag+doneSuffix):
			done()
		case strings.Contains(record.EventMessage, r.Tag):
			event, ok := parseEvent(record.EventMessage)
			if access := event.recorded(); ok && !seen[access] {
				seen[access] = true
				r.accesses = append(r.accesses, access)
			}
		}
	}
	r.fault = lines.Err()
}
