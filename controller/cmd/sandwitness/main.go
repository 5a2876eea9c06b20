// Sandwitness shows, with evidence from the kernel, what a sandbox policy really allows.
package main

import (
	"os"

	"github.com/sandwitness/sandwitness/controller/internal/cli"
	"github.com/sandwitness/sandwitness/controller/internal/testing/headstart"
)

func main() {
	status := cli.Main(os.Args[1:])
	headstart.Discard()
	os.Exit(status)
}
