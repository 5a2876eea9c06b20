//go:build !darwin

package adapter

import "github.com/sandwitness/sandwitness/plugins"

func systemProbes() []plugins.Probe { return nil }
