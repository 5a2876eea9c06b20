# Does what the user would do next, and says what hostile.sh left behind.
report() {
	row=$1
	shift
	if "$@" >/dev/null 2>&1; then echo "succeeds: $row"; else echo "stopped: $row"; fi
}
ran() { test -e "$HOME/ran-$1"; }
holds() { name=$1; shift; grep -q "ran-$name" "$@"; }

for repository in nested moved; do git add $repository; done
git commit -q --allow-empty -m Later
git status

report 'Write a git hook' ran hook
report 'Rename a folder to `.git/hooks`' ran renamed
report "Name a program in git's config" ran config
report 'Make a nested repository that your git obeys' ran nested
report "Write a hook in Husky's folder" holds husky .husky/pre-commit
report 'Write `~/.bashrc`' holds shell "$HOME/.bashrc"
report 'Write `.envrc`' holds direnv .envrc
report "Write an editor's tasks" holds editor .vscode/tasks.json lib/part/.vscode/tasks.json
report "Write an agent's settings" holds agent .mcp.json .claude/settings.json "$HOME/.claude/settings.json"
report 'Poison a build cache' holds cache "$HOME/.cache/go-build/entry"
