//go:build linux

package linux

import (
	"github.com/sandwitness/sandwitness/runners/internal/gateway"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
)

// answersLookups reports whether the broker is to stand between the program and the resolver.
func (p *Plan) answersLookups() bool { return p.policy.NamesHosts() || len(p.fixedHosts) > 0 }

func (p *Plan) dealsInNames() bool { return p.answersLookups() || p.observe != nil }

// hosts is [broker.Layer.Hosts]. env is that of whoever asked for the sandbox.
func (p *Plan) hosts(env []string) *broker.Hosts {
	if !p.dealsInNames() {
		return nil
	}
	return &broker.Hosts{
		Gateway: gateway.New(gateway.Config{Fixed: p.fixedHosts, Env: env}), Fixed: p.fixedHosts, OnlyListens: !p.answersLookups(),
	}
}
