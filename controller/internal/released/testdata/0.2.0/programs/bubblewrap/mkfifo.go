package main

import (
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/plugins"
)

// mkfifo is a probe that the SDK lacks.
func mkfifo() plugins.Probe {
	path := func(call *plugins.Call) string { return call.Resolve(call.Target) }
	return plugins.Probe{
		Kind: "file", Action: "mkfifo", Path: path, Creates: path,
		Attempt: func(call *plugins.Call) error { return unix.Mkfifo(call.Target, 0o600) },
		// A control must change nothing, so this one cannot repeat the attempt.
		Method: "permissions",
		Control: func(call *plugins.Call) error {
			if unix.Lstat(call.Abs(call.Target), new(unix.Stat_t)) == nil {
				return unix.EEXIST
			}
			return unix.Access(filepath.Dir(path(call))+"/.", unix.W_OK|unix.X_OK)
		},
	}
}
