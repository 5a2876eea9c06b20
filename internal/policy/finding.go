package policy

// A Finding is what Linux's broker has found out by looking inside the thing that a rename
// moves. As a filter it tests Subject.Found. Its value is the name that SBPL's extension
// filter gives it, which never matches on a Mac.
type Finding string

// The findings. The broker looks only if the finding would change the verdict on the new name.
const (
	// Smuggles marks a folder that holds a name which may be created where the folder
	// is, but not where it is going.
	Smuggles Finding = "sandwitness.smuggles"
	// HarmlessToGit marks a config file or a rebase's list of steps which, compared
	// with the file that it replaces, gives git nothing new to run.
	HarmlessToGit Finding = "sandwitness.harmless-to-git"
)

// Extended stands for any extension in [Policy.AwaitingExtensions]. No profile can name it.
const Extended Finding = "extended"

func (Finding) isFilter() {}
