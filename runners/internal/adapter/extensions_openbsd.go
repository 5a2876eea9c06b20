package adapter

import "github.com/sandwitness/sandwitness/plugins"

// systemExtensions is nil, as OpenBSD has nothing like them.
func systemExtensions() plugins.Extensions { return nil }
