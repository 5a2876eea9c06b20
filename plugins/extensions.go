package plugins

// A Grant is what a sandbox extension allows.
type Grant struct {
	// Class is such as "com.apple.app-sandbox.read".
	Class string
	// Path is absolute. For Issue it is as the specimen wrote it. For Hold its links
	// are resolved, as they stood when it was issued.
	Path string
}

// Extensions makes a system's calls for sandbox extensions. The SDK carries tokens
// between actors and reports none, so no error may quote one. An error that wraps
// a [syscall.Errno] is reported with that errno. A fresh worker must start with no
// extensions: the SDK consumes again those that the worker before it held.
type Extensions interface {
	// Issue returns a token for the grant, if the caller's policy lets it issue one.
	Issue(grant Grant) (token string, err error)
	// Consume gives the caller what a token grants. Any actor of the run may have issued it.
	Consume(token string) (handle int64, err error)
	// Release gives up what Consume gave.
	Release(handle int64) error
}
