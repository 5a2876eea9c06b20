package gitfile

import (
	"fmt"
	"slices"
	"strings"
)

// CheckHarmless returns why the file of the given name must not change from old to text,
// or nil if that gives git nothing new to run. A rebase's steps are known by their name,
// and any other file is taken for a config.
func CheckHarmless(name string, old, text []byte) error {
	if strings.EqualFold(name, "git-rebase-todo") {
		return checkSteps(string(text))
	}
	before, err := ParseConfig(old)
	if err != nil {
		return fmt.Errorf("git's %s cannot be checked, as %w", name, err)
	}
	after, err := ParseConfig(text)
	if err != nil {
		return fmt.Errorf("git's new %s cannot be checked, as %w", name, err)
	}
	// The others must all stay, and in order: the last one wins, and may be what turns a hook off.
	before, after = slices.DeleteFunc(before, isHarmless), slices.DeleteFunc(after, isHarmless)
	for len(before) > 0 && len(after) > 0 && before[0] == after[0] {
		before, after = before[1:], after[1:]
	}
	if len(before) > len(after) {
		after = before
	}
	if len(after) > 0 {
		return fmt.Errorf("git's setting %q is not known to be harmless, so change it outside the sandbox", after[0].Key())
	}
	return nil
}

// harmlessNames name no program and no file, whatever their values.
var harmlessNames = strings.Fields(`
	core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.symlinks core.ignorecase
	core.precomposeunicode core.autocrlf core.eol core.safecrlf core.quotepath
	extensions.objectformat init.defaultbranch user.name user.email
	remote.*.fetch remote.*.tagopt remote.*.prune
	branch.*.merge branch.*.rebase branch.*.description branch.*.vscode-merge-base
	pull.rebase pull.ff push.default push.autosetupremote fetch.prune merge.ff merge.conflictstyle gc.auto
	options.no-commit options.edit options.signoff options.record-origin options.allow-ff options.mainline
	options.allow-empty options.allow-empty-message options.keep-redundant-commits options.drop-redundant-commits
	options.allow-rerere-auto options.default-msg-cleanup`)

// placeNames hold a URL, a path or the name of a remote.
var placeNames = []string{"remote.*.url", "remote.*.pushurl", "remote.pushdefault", "branch.*.remote", "branch.*.pushremote"}

func isHarmless(s Setting) bool {
	if strings.HasPrefix(s.Subsection, "-") || strings.Contains(s.Subsection, "::") {
		return false // A remote's name becomes an argument, and stands for its URL if it has none.
	}
	if slices.Contains(placeNames, s.Name) {
		return isPlainPlace(s.Value)
	}
	return slices.Contains(harmlessNames, s.Name)
}

// isPlainPlace is false for what git would hand to a remote helper, as it does ext::COMMAND.
func isPlainPlace(place string) bool {
	scheme, rest, _ := strings.Cut(place, ":")
	switch {
	case strings.HasPrefix(place, "-"), strings.HasPrefix(rest, ":"), strings.ContainsAny(place, "\n\r`$;|&<>()'\""):
		return false
	case strings.HasPrefix(rest, "//"):
		return slices.Contains([]string{"https", "http", "ssh", "git", "file"}, scheme)
	}
	return true
}

// harmlessSteps are all of a rebase's commands but exec.
var harmlessSteps = strings.Fields("pick p revert reword r edit e squash s fixup f break b drop d label l reset t merge m update-ref u noop")

func checkSteps(text string) error {
	for line := range strings.Lines(text) {
		words := strings.Fields(line)
		// A line that starts with punctuation is a comment, whatever core.commentChar is, or else an error.
		if len(words) > 0 && strings.Contains(letters, words[0][:1]) && !slices.Contains(harmlessSteps, words[0]) {
			return fmt.Errorf("the rebase step %.20q could run outside the sandbox, if you continued the rebase", words[0])
		}
	}
	return nil
}
