// Following changes to the CPU limit takes a goroutine, which slows the start.
//go:debug updatemaxprocs=0

// Command sandwitness-exec runs a program under a policy, as sandbox-exec does.
package main

import (
	"os"

	"github.com/sandwitness/sandwitness/runners/internal/confine"
)

func main() { os.Exit(confine.Main(os.Args)) }
