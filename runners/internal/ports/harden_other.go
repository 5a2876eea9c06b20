//go:build !linux

package ports

import runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"

// Harden has nothing to add here: macOS goes by the binary's signature.
func Harden([]*runnerv1.Entitlement) ([]*runnerv1.Hardening, error) { return nil, nil }
