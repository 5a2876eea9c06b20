package adapter

import (
	"runtime"
	"slices"
	"testing"

	"github.com/sandwitness/sandwitness/internal/probe"
	"github.com/sandwitness/sandwitness/plugins"
)

func TestBackEndsSupplyTheirProbes(t *testing.T) {
	supplied := slices.Concat(systemProbes(), Pledge().Describe().Probes)
	for _, p := range supplied {
		if entry := probe.Of(p.Kind, p.Action); entry == nil || !entry.InBackEnd || entry.Failure != p.Failure {
			t.Errorf("%s does not match an entry in the table of internal/probe", p.Action)
		}
	}
	for entry := range probe.All() {
		if !entry.InBackEnd || entry.Kind == "mach_lookup" && runtime.GOOS != "darwin" {
			continue
		}
		if !slices.ContainsFunc(supplied, func(p plugins.Probe) bool { return p.Action == entry.Action }) {
			t.Errorf("no back end supplies %s", entry.Action)
		}
	}
}
