// Command sandwitness-runner-debuggable is the standard runner with the
// entitlements for debugging, and a loader of libraries.
package main

import (
	_ "embed"
	"log"
	"maps"
	"slices"

	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/runners/internal/adapter"
	"github.com/sandwitness/sandwitness/signing"
)

//go:embed entitlements.plist
var plist []byte

func main() {
	held, err := signing.ParseEntitlements(plist)
	if err != nil {
		log.Fatal(err)
	}
	var entitlements []*runnerv1.Entitlement
	for _, name := range slices.Sorted(maps.Keys(held)) {
		entitlements = append(entitlements, &runnerv1.Entitlement{Name: name, Flag: new(held[name].Flag)})
	}
	plugins.Serve(adapter.Debuggable(entitlements, load))
}
