//go:build linux

package calls

// Control is an option of prctl that Linux does not have. With it a confined
// process speaks to the broker, and its next argument is one of the requests below.
//
// As the third argument of landlock_restrict_self, which the kernel ignores, it marks
// the ruleset of a nested sandbox, which binds the program but not the broker.
const Control = 0x53574354

// The requests of [Control].
const (
	// AskVersion returns NestingVersion.
	AskVersion = iota
	// Nest takes a child's pid, and the address and size of a policy. It puts the
	// child under that policy too, and returns a socket on which its events arrive.
	Nest
	// TakeDescriptor gives a helper thread a copy of one of the broker's descriptors.
	// No other thread may ask for it.
	TakeDescriptor
)

// NestingVersion changes whenever what is sent for [Nest] does.
const NestingVersion = 2
