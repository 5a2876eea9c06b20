package specimens

import (
	"embed"
	"io/fs"
)

//go:embed apps/*.sb
var apps embed.FS

// Apps returns the built-in library of profiles, each as NAME.sb at the root.
func Apps() fs.FS {
	library, _ := fs.Sub(apps, "apps") // Only a malformed name fails.
	return library
}
