//go:build !linux

package confine

import (
	"fmt"

	"github.com/sandwitness/sandwitness/internal/host"
)

func asBroker([]string) (int, bool) { return 0, false }

func run(*request) (int, error) { return 0, fmt.Errorf("SBPL cannot be enforced on %s", host.OS()) }
