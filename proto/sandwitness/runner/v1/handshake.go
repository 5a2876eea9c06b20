// Package runnerv1 is the protocol between the Sandwitness controller and a
// runner. Runners written in Go use package plugins, which serves it.
//
// Within version 1, fields and messages are added and never changed or removed.
package runnerv1

// The go-plugin handshake.
const (
	// ProtocolVersion is the application protocol version in the handshake line.
	ProtocolVersion = 1
	// CookieKey and CookieValue tell a runner that a controller started it.
	// They are no authentication.
	CookieKey   = "SANDWITNESS_RUNNER_COOKIE"
	CookieValue = "sandwitness-runner-v1"
	// PluginName is the name under which the runner service is dispensed.
	PluginName = "runner"
)

// LifelineEnv names the variable that holds the number of an inherited pipe.
// Its other end closes when the controller is done or dead; the runner then
// kills its worker, removes its scratch directory and exits.
const LifelineEnv = "SANDWITNESS_LIFELINE_FD"

// StandbyEnv names a variable that is set when a run with a worker is likely to
// follow. It is a hint: the runner may start that worker at once, or ignore it.
const StandbyEnv = "SANDWITNESS_STANDBY"

// MaxMessageBytes is the largest message that either side accepts. It holds the
// largest specimen together with the largest policy and its imports.
const MaxMessageBytes = 320 << 20
