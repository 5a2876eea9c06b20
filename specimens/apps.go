package specimens

import (
	"io/fs"

	"github.com/sandwitness/sandwitness/specimens/apps"
)

// Apps returns the built-in library of profiles, each as NAME.sb at the root. The
// parts that they import are in the folder common.
func Apps() fs.FS { return apps.Files }
