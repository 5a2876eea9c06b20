// Command sandwitness-runner-standard is the runner for SBPL profiles.
package main

import (
	"github.com/sandwitness/sandwitness/plugins"
	"github.com/sandwitness/sandwitness/runners/internal/adapter"
	_ "github.com/sandwitness/sandwitness/runners/internal/leanworker" // Workers start sooner.
)

func main() { plugins.Serve(adapter.Standard()) }
