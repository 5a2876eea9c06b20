package confine

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
)

// A journal writes the broker's events to the log, and remembers the latest
// denials, which are the likeliest to have made a program fail.
type journal struct {
	mutex   sync.Mutex
	file    *os.File
	lost    error
	denials int
	latest  []broker.Event
}

const remembered = 5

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

func openJournal(log host.Output) (*journal, error) {
	if log.Path == "" {
		return &journal{}, nil
	}
	file, err := log.Append()
	if err != nil {
		return nil, err
	}
	return &journal{file: file}, nil
}

func (j *journal) record(event broker.Event) {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.file != nil {
		encoder := json.NewEncoder(j.file)
		encoder.SetEscapeHTML(false)
		j.lost = cmp.Or(encoder.Encode(entryOf(event)), j.lost)
	}
	if event.Allowed {
		return
	}
	isAlike := func(earlier broker.Event) bool {
		return earlier.Operation == event.Operation && nameOf(earlier) == nameOf(event)
	}
	// One lookup is several queries: one for each family of addresses, and often for each resolver.
	isSameLookup := func(earlier broker.Event) bool {
		return isAlike(earlier) && earlier.PID == event.PID && earlier.Subject.IsLookup() && event.Subject.IsLookup()
	}
	if !slices.ContainsFunc(j.latest, isSameLookup) {
		j.denials++
	}
	j.latest = append(slices.DeleteFunc(j.latest, isAlike), event)
	if len(j.latest) > remembered {
		j.latest = slices.Delete(j.latest, 0, 1)
	}
}

// nameOf is the same for all denials of one host, whatever its addresses.
func nameOf(event broker.Event) string {
	_, target := event.Subject.DescribeForLog()
	return cmp.Or(event.Subject.HostName(), target)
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

// killed reports whether a process has just broken a promise.
func (j *journal) killed(pid int) bool {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	return slices.ContainsFunc(j.latest, func(event broker.Event) bool { return event.Fatal && event.PID == pid })
}

// summary is empty if nothing was denied. A tool's settings get no remedies, as those are in SBPL.
func (j *journal) summary(name string, withRemedies, hasHostList bool) string {
	j.mutex.Lock()
	defer j.mutex.Unlock()
	if j.denials == 0 {
		return ""
	}
	lines := []string{fmt.Sprintf("%s: the program failed after a denial:", name)}
	if j.denials > 1 {
		lines[0] = fmt.Sprintf("%s: the program failed after %d denials. The last were:", name, j.denials)
	}
	for _, event := range j.latest {
		lines = append(lines, describe(event, withRemedies)...)
		if withRemedies && hasHostList && mayBeUnknownProxy(event) {
			lines = append(lines, "    but if that is a proxy, name it in https_proxy instead, as the rule would let it reach any host")
		}
	}
	for i, line := range lines {
		lines[i] = oneLine(line)
	}
	return strings.Join(lines, "\n") + "\n"
}

func describe(event broker.Event, withRemedy bool) []string {
	e := entryOf(event)
	lines := []string{strings.TrimRight(fmt.Sprintf("  %s[%d] %s %s", e.Program, e.PID, e.Operation, e.Target), " ")}
	if !strings.HasPrefix(e.Target, e.Host) {
		lines[0] += " (" + e.Host + ")"
	}
	if e.Message != "" {
		lines = append(lines, "    "+e.Message)
	}
	if e.Stricter {
		return lines
	}
	if lines = append(lines, "    denied by "+cause(event)); !withRemedy {
		return lines
	}
	return append(lines, "    to allow it, "+remedy(event))
}

// cause names the rule that made a denial.
func cause(event broker.Event) string {
	r := event.Rule
	if r.Pos.Line != 0 {
		return fmt.Sprintf("%s:%d %s", r.Pos.File, r.Pos.Line, r.Text)
	}
	why, isBuiltIn := strings.CutPrefix(strings.TrimPrefix(r.Text, "; "), "built in: ")
	if !isBuiltIn {
		return r.Text
	}
	if r.Filter == (policy.Elsewhere{}) && event.Subject.Socket.IsDatagram() {
		why = policy.WhyDatagramsNeedAddresses
	}
	return "a built-in rule: " + why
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

// remedy names the very operation, as that beats a rule on any wildcard over it.
func remedy(event broker.Event) string {
	if advice := hostRemedy(event); advice != "" {
		return advice
	}
	operation := string(event.Operation)
	if letter, ok := strings.CutPrefix(operation, "unveil-"); ok {
		if len(letter) > 1 {
			letter = "r"
		}
		return fmt.Sprintf("unveil %s with the letter %s", strconv.Quote(event.Subject.Path), letter)
	}
	if _, err := pledge.Parse(operation); err == nil {
		return "add " + operation + " to --promises"
	}
	if _, isSBPL := sbpl.Operation(operation); !isSBPL {
		return "run it without --promises"
	}
	return "add " + string(syntax.RuleFor(policy.Allow, event.Operation, &event.Subject))
}

// oneLine is printable for what must not pose as further lines.
func oneLine(text string) string { return strings.ReplaceAll(printable(text), "\n", `\n`) }
