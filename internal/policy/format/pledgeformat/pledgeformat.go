// Package pledgeformat is the format of OpenBSD's pledge and unveil. It is written in
// JSON or YAML, as a specimen's policy or in a file of its own.
package pledgeformat

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/review"
)

// Format is the format.
var Format = format.Format{Name: format.Pledge, Compile: compile, Operation: operation, Compare: compare, Prove: prove}

func compile(p *format.Policy) error {
	env := &p.Environment
	options := pledge.Options{Lookup: env.Lookup, Dir: env.Dir, Home: env.Variables()["HOME"], Programs: env.Programs, OnOpenBSD: env.OS == "openbsd"}
	compiled, err := pledge.Compile(*cmp.Or(p.Document.Pledge, &pledge.Spec{}), options)
	if err != nil {
		return err
	}
	p.Model, p.Pledge, p.Diagnostics = compiled.Policy(), compiled, compiled.Warnings
	return nil
}

// operation takes the name of a call, or of a promise or a letter.
func operation(name string) (format.Operation, error) {
	// A promise's filter says only which sockets it is about.
	socket := &policy.Socket{Domain: "AF_INET"}
	if strings.HasPrefix(name, "unix") {
		socket.Domain = "AF_UNIX"
	}
	found := format.Operation{Name: policy.Operation(name), Untargeted: &policy.Subject{Socket: socket}}
	if call, isCall := pledge.Ask(name); isCall {
		found.Needs, found.Like = call.Operations(), call.Like
	} else if slices.Contains(pledge.Operations(), found.Name) {
		found.Needs, found.Like = []policy.Operation{found.Name}, "file-read-data"
		switch name {
		case "inet", "dns", "mcast":
			found.Like, found.Kinds = "network-inbound", []string{"remote_tcp", "remote_udp", "local_tcp", "local_udp"}
		case "unix":
			found.Like, found.Kinds = "network-outbound", []string{"path"}
		case "proc":
			found.Like = "signal"
		}
	} else {
		return found, format.UnknownOperation(name, append(pledge.QuestionNames(), pledge.Unpledged.Names()...),
			`ask about a promise, or a call such as "open_read", "create" or "tcp_connect"`)
	}
	return found, nil
}

func compare(before, after *format.Policy) *review.Difference {
	return review.Pledges(before.Pledge, after.Pledge)
}

func prove(p *format.Policy, claim review.Claim) review.Proof {
	return review.ProvePledge(p.Pledge, claim)
}
