//go:build linux

package linux

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
	"unsafe"

	"github.com/vmihailenco/msgpack/v5"
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/runners/internal/gateway"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/linux/calls"
	"github.com/sandwitness/sandwitness/runners/internal/linux/landlock"
)

// A process that is under a broker already can have no second one. It sends its policy
// to that broker, which enforces both and sends back the events. Both ends are here.
// They speak MessagePack: JSON would alter a path that is not UTF-8, and gob slows every start.

// A nestRequest goes to the broker. It has all that is needed to compile the policy again,
// with no file at hand: a pledge whose paths are resolved, or else a document.
type nestRequest struct {
	Pledge    *pledge.Pledge
	Document  format.Document
	Fallbacks map[string]string
	Work, Dir string

	Observe   bool
	Inherited []uint64
	// Proxies are the variables of the environment that name one.
	Proxies []string
}

// A nestReply comes back. It has an event, or a promise that was observed, or else
// it answers a byte that was sent to ask whether all so far has arrived.
type nestReply struct {
	Event     *broker.Event
	IsPromise bool
	Promise   pledge.Promises
}

// underBroker reports whether this process is confined in exact mode.
var underBroker = sync.OnceValues(func() (bool, error) {
	version, err := unix.PrctlRetInt(calls.Control, calls.AskVersion, 0, 0, 0)
	if err == nil && version != calls.NestingVersion {
		return true, errors.New("this process is confined by another version of Sandwitness; use the same one for both, or --enforce kernel")
	}
	return err == nil, nil
})

// A Nested is a sandbox that an outer broker serves.
type Nested struct {
	connection *os.File
	flushed    chan struct{}
}

// Nest has the outer broker enforce the plan on a child, in place of [Plan.Serve].
func (p *Plan) Nest(child *Child, inherited []uint64, log func(broker.Event)) (*Nested, error) {
	env, sent := &p.source.Environment, nestRequest{Pledge: p.source.Pledge, Observe: p.observe != nil, Inherited: inherited}
	sent.Proxies = gateway.ProxyVariables(os.Environ())
	if p.source.Settings != nil {
		sent.Document = p.source.AsProfile() // Its links are resolved, and the broker looks up none.
	} else if sent.Pledge == nil {
		sent.Document, sent.Fallbacks, sent.Work, sent.Dir = load.SelfContained(p.source), env.Fallbacks, env.Work, env.Dir
	}
	request, err := msgpack.Marshal(sent)
	if err != nil {
		return nil, err
	}
	fd, _, errno := unix.Syscall6(unix.SYS_PRCTL, calls.Control, calls.Nest, uintptr(child.PID),
		uintptr(unsafe.Pointer(unsafe.SliceData(request))), uintptr(len(request)), 0)
	if errno != 0 {
		return nil, fmt.Errorf("the broker of the sandbox around this one refused the policy (%w), and its log says why; use --enforce kernel", errno)
	}
	n := &Nested{connection: os.NewFile(fd, "outer broker"), flushed: make(chan struct{})}
	go n.listen(log, p.observe)
	return n, nil
}

func (n *Nested) listen(log func(broker.Event), observe func(pledge.Promises)) {
	defer close(n.flushed)
	for decoder := msgpack.NewDecoder(n.connection); ; {
		var reply nestReply
		switch err := decoder.Decode(&reply); {
		case err != nil:
			return
		case reply.Event != nil:
			log(*reply.Event)
		case reply.IsPromise:
			observe(reply.Promise)
		default:
			n.flushed <- struct{}{}
		}
	}
}

// Flush returns when every event so far has been logged.
func (n *Nested) Flush() {
	if _, err := n.connection.Write([]byte{0}); err == nil {
		<-n.flushed
	}
}

// compileNested is [broker.Config.Nested].
func (p *Plan) compileNested(encoded []byte, connection *os.File) (*broker.Layer, func(), error) {
	var request nestRequest
	decoder := msgpack.NewDecoder(bytes.NewReader(encoded))
	decoder.DisallowUnknownFields(true) // skipping one would recurse as deep as the sender likes
	if err := decoder.Decode(&request); err != nil {
		return nil, nil, err
	}
	var mutex sync.Mutex
	buffer := bufio.NewWriter(connection)
	encoder := msgpack.NewEncoder(buffer)
	send := func(reply nestReply) {
		mutex.Lock()
		defer mutex.Unlock()
		// A nested sandbox that does not read its log must not hold up the outer one.
		if connection.SetWriteDeadline(time.Now().Add(5*time.Second)) != nil || encoder.Encode(reply) != nil || buffer.Flush() != nil {
			connection.Close() // which ends the nested sandbox
		}
	}
	var observe func(pledge.Promises)
	if request.Observe {
		observe = func(promise pledge.Promises) { send(nestReply{IsPromise: true, Promise: promise}) }
	}
	plan, err := request.plan(observe)
	if err != nil {
		return nil, nil, err
	}
	if plan.answersLookups() {
		plan.fixedHosts = p.fixedHosts
	}
	layer := plan.layer(request.Inherited, gateway.Config{Env: request.Proxies}, func(event broker.Event) {
		if rule := event.Rule; rule != nil {
			event.Rule = &policy.Rule{Verdict: rule.Verdict, Operation: rule.Operation, Pos: rule.Pos, Text: rule.Text}
		}
		send(nestReply{Event: &event})
	})
	answerFlushes := func() {
		for {
			if _, err := connection.Read(make([]byte, 1)); err != nil {
				return
			}
			send(nestReply{})
		}
	}
	return layer, answerFlushes, nil
}

func (r *nestRequest) plan(observe func(pledge.Promises)) (*Plan, error) {
	abi, err := landlock.Version()
	p := &format.Policy{Pledge: r.Pledge}
	if err == nil && r.Pledge == nil {
		// The sender may not see all of our files, so none is read or looked up for it.
		asWritten := func(string) (policy.Vnode, string, error) { return 0, "", nil }
		p, err = load.Compile(r.Document, format.Environment{Fallbacks: r.Fallbacks, Work: r.Work, Dir: r.Dir, Import: load.NoFiles, Lookup: asWritten})
	}
	if err != nil {
		return nil, err
	}
	return planExact(p, abi, Options{Program: "the nested program", Observe: observe}), nil
}
