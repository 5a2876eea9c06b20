// Command sandwitness-runner-pledge is the runner for pledge and unveil.
package main

import (
	"github.com/sandwitness/sandwitness/plugins"
	"github.com/sandwitness/sandwitness/runners/internal/adapter"
)

func main() { plugins.Serve(adapter.Pledge()) }
