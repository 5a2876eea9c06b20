// Package apps holds the built-in profiles. It imports nothing of ours, so that
// everything that compiles a policy can link it.
package apps

import "embed"

// Files holds each profile as NAME.sb, and the parts that they share as common/NAME.sb.
//
//go:embed *.sb common/*.sb
var Files embed.FS
