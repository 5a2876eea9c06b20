package summary

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"time"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
)

const (
	// maxCauses bounds a tally's memory. When it is reached, the less likely half is forgotten.
	maxCauses = 256
	// maxPaths is the most paths that a suggestion lists one by one.
	maxPaths = 3
	// lately is how long before the last denial another one still counts as late in the run.
	lately = time.Second
)

// A Tally collects the denials of a run. It is not safe for concurrent use.
type Tally struct {
	run             Run
	causes          map[causeKey]*cause
	denials, probes int
}

// New returns an empty tally.
func New(run Run) *Tally { return &Tally{run: run, causes: map[causeKey]*cause{}} }

// A causeKey is the same for denials that one suggestion mends.
type causeKey struct {
	need need
	// rule and reason are the rule's place and text, or the broker's message.
	rule   diag.Position
	reason string
	// target is an area of the file system, a host and port, or an operation and its subject.
	target string
}

// A cause is a group of denials.
type cause struct {
	need   need
	weight weight
	count  int
	// last is the latest denial of the greatest weight, and order its place in the run.
	last  Denial
	order int
	// paths are the first distinct ones, up to one more than maxPaths. All are within folder.
	paths  []string
	folder string
	// changesEntries is set if a file was to be made, renamed or removed.
	changesEntries bool
}

// Add counts a denial.
func (t *Tally) Add(d Denial) {
	weight := t.run.weigh(&d)
	if weight == probe {
		t.probes++
		return
	}
	key := t.run.keyOf(&d)
	c := t.causes[key]
	if c == nil {
		t.makeRoom()
		c = &cause{need: key.need, folder: d.Subject.Path}
		t.causes[key] = c
	}
	// One lookup is several queries: one for each family of addresses, and often for each resolver.
	if isSameLookup := c.count > 0 && c.last.PID == d.PID && d.Subject.IsLookup(); !isSameLookup {
		t.denials++
		c.count++
	}
	if weight >= c.weight {
		c.weight, c.last, c.order = weight, d, t.denials
	}
	if c.need.isForFiles() {
		c.addPath(&d)
	}
}

func (c *cause) addPath(d *Denial) {
	name := d.Subject.Path
	c.folder = commonFolder(c.folder, name)
	if len(c.paths) <= maxPaths && !slices.Contains(c.paths, name) {
		c.paths = append(c.paths, name)
	}
	switch d.Action {
	case policy.Create:
		c.changesEntries = c.changesEntries || d.Subject.Vnode != policy.Directory
	case policy.Mknod, policy.RenameFrom, policy.RenameTo, policy.LinkTo:
		c.changesEntries = true
	}
}

func (r *Run) keyOf(d *Denial) causeKey {
	key := causeKey{need: d.need(), reason: d.Message}
	if d.Rule != nil {
		key.rule, key.reason = d.Rule.Pos, d.Rule.Text
	}
	_, target := d.Subject.DescribeForLog()
	switch socket := d.Subject.Socket; {
	case key.need.isForFiles():
		key.target = r.area(d.Subject.Path)
	case key.need != toConnect || socket == nil || d.Subject.Path != "":
		key.target = string(d.Operation) + " " + target
	case r.Policy.NamesHosts() || hosts.IsLocal(socket.Remote.Addr()):
		key.target = hostOf(&d.Subject) + ":" + strconv.Itoa(int(socket.Remote.Port()))
	default: // A rule can name only the port.
		key.target = socket.Type + ":" + strconv.Itoa(int(socket.Remote.Port()))
	}
	return key
}

// hostOf is the same for all of a name's addresses, and for both of the loopback's.
func hostOf(s *policy.Subject) string {
	address := s.Socket.Remote.Addr()
	if hosts.IsLocal(address) {
		return cmp.Or(s.HostName(), "localhost")
	}
	return cmp.Or(s.HostName(), address.String())
}

func (t *Tally) makeRoom() {
	if len(t.causes) < maxCauses {
		return
	}
	unlikely := t.ranked(0)[maxCauses/2:]
	maps.DeleteFunc(t.causes, func(_ causeKey, c *cause) bool { return slices.Contains(unlikely, c) })
}

// ranked puts the likeliest cause of a process's failure first.
func (t *Tally) ranked(failedPID int) []*cause {
	causes := slices.Collect(maps.Values(t.causes))
	var end time.Time
	for _, c := range causes {
		if c.weight == major && c.last.Time.After(end) {
			end = c.last.Time
		}
	}
	// Each sign outweighs all those after it.
	likelihood := func(c *cause) (score int) {
		isLate := end.Sub(c.last.Time) <= lately
		for _, sign := range []bool{c.last.Fatal, c.last.wantsNamespace(), c.weight == major, isLate, c.need != toRead, c.last.PID == failedPID} {
			if score *= 2; sign {
				score++
			}
		}
		return score
	}
	slices.SortFunc(causes, func(a, b *cause) int { return cmp.Or(likelihood(b)-likelihood(a), b.order-a.order) })
	return causes
}
