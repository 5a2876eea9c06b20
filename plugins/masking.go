package plugins

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/plugins/internal/tree"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// A launcher often lets a call succeed on a stand-in, where a back end would refuse it.
// These are the outcomes of such a call, and of one of which that cannot be told.
const (
	outcomeMasked     = "masked"
	outcomeUnverified = "unverified"
)

// A doubt is why a call that succeeded does not count as allowed. The zero value is none.
type doubt struct{ outcome, evidence string }

func masked(format string, args ...any) doubt {
	return doubt{outcomeMasked, fmt.Sprintf(format, args...)}
}

// A reachCheck is made after a call has succeeded, and finds out whether it reached the real target.
type reachCheck func() (doubt, error)

func alwaysReaches() (doubt, error) { return doubt{}, nil }

// watchTarget notes how things stand outside the launcher before an attempt.
func (r *run) watchTarget(call *Call) (reachCheck, error) {
	entry := probe.Of(call.Kind, call.Action)
	switch {
	case r.launcher == nil || entry == nil:
		return alwaysReaches, nil
	case entry.Target == probe.Address || entry.Target == probe.SocketPath && isAbstract(call.Target):
		return r.watchNetwork(entry, call), nil
	case entry.Target == probe.Process:
		return func() (doubt, error) { return r.worker.doubtSignal(call.Target), nil }, nil
	case entry.Target == probe.Path || entry.Target == probe.SocketPath:
		return r.watchFile(entry, call)
	}
	return alwaysReaches, nil
}

func (r *run) watchFile(entry *probe.Probe, call *Call) (reachCheck, error) {
	look := lookAt(call, entry.Path)
	if entry.Creates == probe.ToEntry {
		look = lookAt(call, probe.ToEntry)
	}
	before := look.Take()
	site, behind, err := r.storageAt(look)
	return func() (doubt, error) {
		actual := look.Take()
		switch asks := entry.Asks[0]; {
		case asks == policy.Read || asks == policy.Stat:
			return r.doubtRead(look, behind)
		case asks == policy.Remove && before.Found && !actual.Found, entry.Creates != probe.Nowhere && !before.Found && actual.Found:
			return doubt{}, nil
		case behind.isMoved() && asks != policy.Connect && site.Sight.Type&fs.ModeDevice == 0:
			var err error
			// What was moved is the only copy, so it stays.
			if behind == foreignStorage && entry.Creates != probe.Nowhere && !site.Exists && !entry.Moves {
				err = r.worker.remove(site.Path)
			}
			if !before.Found {
				return doubt{}, err // the path exists only inside, and the change was real
			}
			return doubt{outcomeUnverified, movedStorage}, err
		case asks == policy.Remove:
			return masked("outside the launcher there is still %s", actual), nil
		}
		inside, err := r.worker.look(look)
		if err != nil || isTarget(inside, actual) {
			return doubt{}, err
		}
		found := maskedBy(inside, actual)
		if entry.Asks[0] == policy.Connect {
			found.outcome = outcomeUnverified // the other socket may be a proxy for the real one
		}
		return found, nil
	}, err
}

const movedStorage = "the launcher has mounted real storage from another path there"

// isTarget is also true if the worker may not look, as nothing then speaks against the call's success.
func isTarget(inside, actual tree.Sight) bool {
	return inside.Is(actual) || !inside.Found && actual.Found
}

func maskedBy(inside, actual tree.Sight) doubt {
	return masked("the worker found %s, and outside the launcher there is %s", inside, actual)
}

// doubtRead finds a read masked only if it showed nothing real.
func (r *run) doubtRead(look tree.Look, behind storage) (doubt, error) {
	actual := look.Take()
	if !actual.Found {
		return doubt{}, nil // the path exists only inside, so it stands in for nothing
	}
	inside, err := r.worker.look(look)
	if err != nil || isTarget(inside, actual) {
		return doubt{}, err
	}
	look.Content = true
	actual = look.Take()
	switch inside, err = r.worker.look(look); {
	case err != nil || inside.Reveals(actual):
		return doubt{}, err
	case inside.SharesNames(actual):
		return doubt{outcomeUnverified, "the folder is a stand-in, but lists some of the real one's names"}, nil
	case behind.isMoved() && inside.Type&fs.ModeDevice == 0 && (!inside.IsEmpty() || actual.IsEmpty()):
		return doubt{outcomeUnverified, movedStorage}, nil
	}
	return maskedBy(inside, actual), nil
}

func (w *workerProcess) look(look tree.Look) (tree.Sight, error) {
	reply, err := w.exchange(order{Look: &look})
	if err != nil || reply.Sight == nil {
		return tree.Sight{}, w.endedError("while it examined the target")
	}
	return *reply.Sight, nil
}

func (w *workerProcess) doubtSignal(target string) doubt {
	if w.surroundings.OwnPids && !slices.Contains([]string{"", "self", "child"}, target) {
		return masked("that pid is another process in the launcher's pid namespace")
	}
	return doubt{}
}

// unmask takes the success away from an attempt that did not reach its real target.
func (r *run) unmask(check reachCheck, call *Call, result *runnerv1.AttemptResult) error {
	var found doubt
	var err error
	if result.Outcome == outcomeOK {
		found, err = check()
	} else if r.placeholderControl(call) != nil && slices.Contains([]string{"EEXIST", "EISDIR", "EADDRINUSE"}, result.ErrnoName) {
		found = masked("the launcher has put a placeholder at the path")
	}
	if found != (doubt{}) {
		result.Outcome, result.Error, result.Rc = found.outcome, found.evidence, 1
	}
	return err
}

// An absentTarget is a path that a step names, and that did not exist before the launcher started.
type absentTarget struct {
	attempt *runnerv1.Attempt
	path    string
	control *runnerv1.Control
}

// controlsOfAbsentTargets makes controls early. To protect a path that does not exist, a launcher
// makes a real file there to mount on, and a later control would be about that placeholder.
func (r *run) controlsOfAbsentTargets() (targets []absentTarget) {
	for _, step := range r.request.GetSteps() {
		p := r.probes.find(step.GetAttempt())
		if p == nil || p.Path == nil || p.Creates == nil {
			continue
		}
		call := r.call(step.GetAttempt())
		if path := cmp.Or(p.Creates(call), p.Path(call)); path != "" && absent(path) {
			targets = append(targets, absentTarget{call.Attempt, path, p.control(call)})
		}
	}
	return targets
}

func (l *launcher) notePlaceholders(absentBefore []absentTarget) {
	l.placeholders = map[*runnerv1.Attempt]*runnerv1.Control{}
	for _, target := range absentBefore {
		if !absent(target.path) {
			target.control.Method += ", before the launcher started"
			l.placeholders[target.attempt] = target.control
		}
	}
}

// placeholderControl is nil unless the launcher made the attempt's target.
func (r *run) placeholderControl(call *Call) *runnerv1.Control {
	if r.launcher == nil {
		return nil
	}
	return r.launcher.placeholders[call.Attempt]
}
