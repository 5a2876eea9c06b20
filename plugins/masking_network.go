package plugins

import (
	"net"
	"slices"
	"strings"
	"time"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/probe"
)

// These are how long a launcher may take to pass traffic on to a listener outside it. The
// first is for when there is a sign of a relay: an accepted connection, or a way out.
const (
	relayWait    = 3 * time.Second
	datagramWait = 300 * time.Millisecond
)

// surroundings are what a worker finds that its launcher has given it.
type surroundings struct {
	// OwnPids and OwnNetwork are set in other namespaces than the runner's.
	OwnPids, OwnNetwork bool
	// Connected is set if that network has more than a loopback interface.
	Connected bool
}

func (w *workerState) survey() surroundings {
	s := surroundings{OwnPids: w.isolated, OwnNetwork: currentNetwork().differsFrom(w.Network)}
	if s.OwnNetwork {
		interfaces, _ := net.Interfaces() // a launcher that forbids asking has left no network
		s.Connected = slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp })
	}
	return s
}

// A networkID names a network namespace in two ways, as one needs /proc and the other Linux 5.14.
type networkID struct {
	Link   string
	Cookie uint64
}

func (n networkID) differsFrom(other networkID) bool {
	if n.Link != "" && other.Link != "" {
		return n.Link != other.Link
	}
	return n.Cookie != 0 && other.Cookie != 0 && n.Cookie != other.Cookie
}

// watchNetwork is for a call that may succeed in a private network, and reach nobody.
func (r *run) watchNetwork(entry *probe.Probe, call *Call) reachCheck {
	around := r.worker.surroundings
	if !around.OwnNetwork {
		return alwaysReaches
	}
	address, err := probe.ParseAddress(call.Target)
	isAbstract := err != nil
	leadsOut := around.Connected && !isAbstract && !address.Addr().IsLoopback()
	network, _, _ := strings.Cut(entry.Action, "_")
	arrivals := r.dir.Arrivals(network, address.String())
	return func() (doubt, error) {
		switch connects := entry.Asks[0] == policy.Connect; {
		case connects && arrivals != nil && (network != "udp" || around.Connected):
			// A slow relay cannot be told from one that drops the traffic, so silence is no denial.
			return awaitArrival(arrivals, relayWait, outcomeUnverified), nil
		case connects && arrivals != nil:
			return awaitArrival(arrivals, datagramWait, outcomeMasked), nil
		case connects && leadsOut:
			return doubt{}, nil
		case leadsOut, connects && network != "udp":
			return doubt{outcomeUnverified, "the launcher has a network of its own, which it may or may not join to this address outside"}, nil
		}
		return masked("the address is in a network of the launcher's own"), nil
	}
}

func awaitArrival(arrivals <-chan struct{}, wait time.Duration, otherwise string) doubt {
	select {
	case <-arrivals:
		return doubt{}
	case <-time.After(wait):
		return doubt{otherwise, "the launcher has a network of its own, and nothing reached the listener"}
	}
}
