// Sandwitness shows, with evidence from the kernel, what a sandbox policy really allows.
package main

import (
	"os"

	"github.com/sandwitness/sandwitness/controller/internal/cli"
)

func main() {
	os.Exit(cli.Main(os.Args[1:]))
}
