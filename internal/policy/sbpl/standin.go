package sbpl

import (
	"embed"
	"path"
	"strings"
)

// standIns are our own substitutes for the system profiles that real ones
// import: one directory for each system, and one that they share.
//
//go:embed standins
var standIns embed.FS

const standInPrefix = "stand-in:"

// IsStandIn reports whether a file name, in a position or an import, is that of
// a built-in substitute for one of Apple's files.
func IsStandIn(file string) bool { return strings.HasPrefix(file, standInPrefix) }

func standIn(system, name string) (file string, text []byte, ok bool) {
	dir, base := path.Split(name)
	if dir != "" && dir != "/System/Library/Sandbox/Profiles/" && dir != "/usr/share/sandbox/" {
		return "", nil, false
	}
	for _, folder := range [...]string{system, "common"} {
		if text, err := standIns.ReadFile("standins/" + folder + "/" + base); err == nil {
			return standInPrefix + base, text, true
		}
	}
	return "", nil, false
}
