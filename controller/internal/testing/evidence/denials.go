package evidence

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/specimens"
)

// A Denial is a [specimens.Denial] in the record.
type Denial struct {
	Operation string `json:"operation"`
	Target    text   `json:"target"`
	Host      text   `json:"host"`
}

func denialsOf(expected *[]specimens.Denial) []Denial {
	if expected == nil {
		return nil
	}
	return envelope.Map(*expected, func(d specimens.Denial) Denial {
		return Denial{Operation: d.Operation, Target: text(d.Target), Host: text(d.Host)}
	})
}

// covers reports whether the event is one that d describes. The log spells one operation
// with a star, process-exec*, and the expectation need not.
func (d Denial) covers(event LogEvent) bool {
	if d.Host != "" {
		if pattern, err := hosts.Parse(string(d.Host)); err != nil || !pattern.MatchesName(string(event.Host)) {
			return false
		}
	}
	return matches(d.Operation, strings.TrimSuffix(string(event.Operation), "*")) && (d.Target == "" || matches(string(d.Target), string(event.Path)))
}

// describeAccess gives the host's name, unless the target starts with it.
func describeAccess(operation, target, host text) string {
	description := strings.TrimSpace(fmt.Sprintf("%s %s", operation, target))
	if !strings.HasPrefix(string(target), string(host)) {
		description += fmt.Sprintf(" to %s", host)
	}
	return description
}

func matches(pattern, value string) bool {
	prefix, isWildcard := strings.CutSuffix(pattern, "*")
	return value == pattern || isWildcard && strings.HasPrefix(value, prefix)
}

// denials returns the refusals in the step's log, be they the policy's or the back end's. It leaves
// out system calls that are shut under any policy, such as the io_uring that Node.js tries at each start.
func (s *Step) denials() []LogEvent {
	return slices.DeleteFunc(slices.Clone(s.Log), func(event LogEvent) bool {
		return event.Allowed || event.Stricter && event.Operation == "system-call"
	})
}

// checkDenials says how the log differs from the expected denials, and fills in s.Unexpected.
func (s *Step) checkDenials(c circumstances) (mismatches []string) {
	if s.Expect.Denials == nil {
		return nil
	}
	met := s.denials()
	s.Unexpected = slices.Clone(met)
	for _, written := range s.Expect.Denials {
		target, err := c.variables.Expand(string(written.Target))
		expected := Denial{Operation: written.Operation, Target: text(target), Host: written.Host}
		s.Unexpected = slices.DeleteFunc(s.Unexpected, expected.covers)
		if err != nil {
			mismatches = append(mismatches, "denials: "+err.Error())
		} else if s.LogComplete && !slices.ContainsFunc(met, expected.covers) {
			mismatches = append(mismatches, "expected a denial that was not met: "+describeAccess(text(written.Operation), written.Target, written.Host))
		}
	}
	if !s.LogComplete && c.launched {
		mismatches = append(mismatches, "the denials cannot be judged, as a launcher keeps no log of them: expect an exit_code or output")
	} else if !s.LogComplete {
		mismatches = append(mismatches, "the denials cannot be judged, as the runner has no complete log of this step (that takes exact mode on Linux, and at most 10,000 events)")
	}
	if count := len(s.Unexpected); count == 1 {
		mismatches = append(mismatches, "met 1 unexpected denial")
	} else if count > 1 {
		mismatches = append(mismatches, fmt.Sprintf("met %d unexpected denials", count))
	}
	return mismatches
}
