// Command sandwitness-runner-pledge is the runner for pledge and unveil.
package main

import (
	"github.com/sandwitness/sandwitness/plugins"
	"github.com/sandwitness/sandwitness/runners/internal/adapter"
	_ "github.com/sandwitness/sandwitness/runners/internal/leanworker" // Workers start sooner.
)

func main() { plugins.Serve(adapter.Pledge()) }
