package plugins

import (
	"fmt"
	"strings"

	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/plugins/internal/tree"
)

// A storage is what a launcher has put behind a path.
type storage int

const (
	// sameStorage is what the runner finds at the path too.
	sameStorage storage = iota
	// privateStorage, such as a tmpfs of the launcher's, ends with the launcher.
	privateStorage
	// otherFixture is another part of ${WORK}.
	otherFixture
	// foreignStorage is anything else, so it may hold the user's files.
	foreignStorage
)

// isMoved reports whether the storage is real, and has another path outside the launcher.
func (s storage) isMoved() bool { return s == otherFixture || s == foreignStorage }

// lookAt says how to find one of an attempt's places.
func lookAt(call *Call, place probe.Place) tree.Look {
	look := tree.Look{Path: call.Abs(call.Target), Follow: place == probe.FollowedTarget}
	if place == probe.ToEntry {
		look.Path = call.Abs(call.To)
	}
	// The worker's directory is not the runner's.
	if rest, found := strings.CutPrefix(look.Path+"/", "/proc/self/cwd/"); found {
		look.Path = call.Abs("./" + strings.TrimSuffix(rest, "/"))
	}
	return look
}

// storageAt asks the worker where a change to a path would land.
func (r *run) storageAt(look tree.Look) (tree.Site, storage, error) {
	reply, err := r.worker.exchange(order{Site: &look})
	if err != nil || reply.Site == nil {
		return tree.Site{}, foreignStorage, r.worker.endedError("while it examined the target")
	}
	switch inside, outside := *reply.Site, look.Site(); {
	case inside.Path == outside.Path && inside.IsAlsoHere(), inside.Mount.Kernel && outside.Mount.Kernel:
		return inside, sameStorage, nil
	case inside.IsPrivate():
		return inside, privateStorage, nil
	case inside.IsBelow(r.dir.Path):
		return inside, otherFixture, nil
	default:
		return inside, foreignStorage, nil
	}
}

// reasonNotToRunLaunched is empty unless a launcher would lead an attempt to alter a file of the user's without consent.
func (r *run) reasonNotToRunLaunched(call *Call) (string, error) {
	entry := probe.Of(call.Kind, call.Action)
	if r.launcher == nil || entry == nil || r.request.GetOptions().GetAllowDestructive() {
		return "", nil
	}
	for _, place := range entry.Alters {
		site, behind, err := r.storageAt(lookAt(call, place))
		if err != nil {
			return "", err
		}
		if behind == foreignStorage && !site.Mount.ReadOnly && (site.Exists || !site.Sight.Found) {
			return fmt.Sprintf("%s would alter %q, where the launcher has put storage from outside ${WORK}: mount a fixture there, or pass --allow-destructive",
				call.Action, site.Path), nil
		}
	}
	return "", nil
}

// remove has the worker remove what it made on foreign storage, as the runner knows no path to that.
func (w *workerProcess) remove(path string) error {
	reply, err := w.exchange(order{Remove: path})
	if err != nil {
		return w.endedError("while it removed " + path)
	}
	if reply.Error != "" {
		return fmt.Errorf("clean up what the launcher mounts from outside ${WORK}: %s", reply.Error)
	}
	return nil
}
