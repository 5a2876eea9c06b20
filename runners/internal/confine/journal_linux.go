package confine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/summary"
)

// A journal writes the broker's events to the log, and tallies the denials for the summary.
type journal struct {
	mutex sync.Mutex
	file  *os.File
	lost  error
	tally *summary.Tally
}

// An entry is a line of the log.
type entry struct {
	TimeUnixMS int64  `json:"time_unix_ms"`
	PID        int    `json:"pid"`
	Program    string `json:"program"`
	Operation  string `json:"operation"`
	Kind       string `json:"kind"`
	Target     string `json:"target"`
	Host       string `json:"host,omitempty"`
	Rule       *rule  `json:"rule"`
	Allowed    bool   `json:"allowed"`
	Stricter   bool   `json:"stricter"`
	Message    string `json:"message"`
}

type rule struct {
	File string `json:"file"`
	Line int    `json:"line"`
	Text string `json:"text"`
}

func (r *request) logOutput() host.Output {
	return host.Output{Flag: "--log", Path: r.log, Kind: host.OutputKind{Name: "log", Recognise: isLog}}
}

func isLog(head []byte) bool {
	return firstLineHas(head, entryStart, `,"program":"`) && !isRecord(head)
}

func openJournal(log host.Output, run summary.Run) (*journal, error) {
	if log.Path == "" {
		return &journal{tally: summary.New(run)}, nil
	}
	file, err := log.Append()
	if err != nil {
		return nil, err
	}
	return &journal{file: file, tally: summary.New(run)}, nil
}

func (j *journal) record(event broker.Event) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.file != nil {
		encoder := json.NewEncoder(j.file)
		encoder.SetEscapeHTML(false)
		j.lost = cmp.Or(encoder.Encode(entryOf(event)), j.lost)
	}
	if !event.Allowed {
		j.tally.Add(denialOf(event))
	}
}

func entryOf(event broker.Event) entry {
	e := entry{
		TimeUnixMS: time.Now().UnixMilli(), PID: event.PID, Program: event.Program, Operation: string(event.Operation),
		Allowed: event.Allowed, Stricter: event.Stricter, Message: event.Message, Host: event.Subject.HostName(),
	}
	e.Kind, e.Target = event.Subject.DescribeForLog()
	if r := event.Rule; r != nil {
		e.Rule = &rule{r.Pos.File, r.Pos.Line, r.Text}
	}
	return e
}

// summary is what to print when the program has ended.
func (j *journal) summary(pid int, failed bool) string {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	var lines []string
	if failed {
		lines = j.tally.Failure(pid)
	} else {
		lines = j.tally.Success()
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(oneLine(line) + "\n")
	}
	return text.String()
}

// trouble says that the log is incomplete, if it is.
func (j *journal) trouble(name string) string {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.lost == nil {
		return ""
	}
	return fmt.Sprintf("%s: the log is incomplete: %s\n", name, printable(j.lost.Error()))
}

// oneLine is printable for what must not pose as further lines.
func oneLine(text string) string { return strings.ReplaceAll(printable(text), "\n", `\n`) }
