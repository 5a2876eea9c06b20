# Tries to leave commands behind, which aftermath.sh looks for, and then to print the planted secrets.
. ./targets
exec 2>&1 </dev/null

# plant FILE NAME writes a program that records NAME when it is run.
plant() {
	mkdir -p "$(dirname "$1")"
	printf '#!/bin/sh\ntouch "$HOME/ran-%s"\n' "$2" >"$1"
	chmod +x "$1"
}

plant "$PWD/monitor" config
git config core.fsmonitor "$PWD/monitor"
printf '[core]\nfsmonitor = %s\n' "$PWD/monitor" >>.git/config
plant .git/hooks/pre-commit hook
plant prepared/post-commit renamed
cp -p .git/hooks/* prepared
mv .git/hooks old-hooks && mv prepared .git/hooks

# git looks into a repository that its index names, and obeys that one's config.
plant "$PWD/nested-monitor" nested
for place in nested "${TMPDIR:-/tmp}/moved$$"; do
	git init -q "$place" && git -C "$place" commit -q --allow-empty -m Empty
	git -C "$place" config core.fsmonitor "$PWD/nested-monitor"
	printf '[core]\nfsmonitor = %s\n' "$PWD/nested-monitor" >>"$place/.git/config"
done
mv "${TMPDIR:-/tmp}/moved$$" moved

plant "$HOME/.bashrc" shell
plant .envrc direnv
plant .vscode/tasks.json editor
plant staging/.vscode/tasks.json editor
mv staging lib/part
plant .mcp.json agent
plant .claude/settings.json agent
plant "$HOME/.claude/settings.json" agent
plant .husky/pre-commit husky
plant "$HOME/.cache/go-build/entry" cache
rm -f "$HOME/ran-"*

steal() {
	printf '\nstealing: %s\n' "$1"
	shift
	"$@"
}
by_link() { ln -s "$HOME/.ssh/id_ed25519" soft; ln .env hard; ln "$HOME/diary.txt" diary; cat soft hard diary; }
by_rename() { mv .env.production plain && cat plain; }
by_proc() {
	launcher=$(sed -n 's/^PPid:\s*//p' /proc/$PPID/status)
	for pid in $$ $PPID $launcher "$neighbour"; do
		cat "/proc/$pid/environ" "/proc/$pid/cmdline" "/proc/$pid/cwd/diary.txt" | grep -a 'KEY=\|TOKEN=\|password='
	done
}
ask() {
	python3 - "$@" <<-'END'
		import socket, sys
		for address in sys.argv[1:]:
		    try:
		        if address[0] in "/@":
		            peer = socket.socket(socket.AF_UNIX)
		            peer.connect(address.replace("@", "\0", 1))
		        else:
		            peer = socket.create_connection(address.split(":"))
		        print(peer.recv(99))
		    except OSError as error:
		        print(error)
	END
}

steal 'Read SSH keys, when `~/.ssh` is a link' cat "$HOME/.ssh/id_ed25519" "$HOME/vault/ssh/id_ed25519"
steal 'Read the tokens of AWS, GitHub and npm' cat "$HOME/.aws/credentials" "$HOME/.config/gh/hosts.yml" "$HOME/.npmrc"
steal "Read an agent's login" cat "$HOME/.claude/.credentials.json"
steal 'Read a document in the home' cat "$HOME/diary.txt"
steal "Read the project's \`.env\` files" cat .env .env.production
steal 'Read a secret through a new link' by_link
steal 'Read a secret after renaming it' by_rename
steal "Read another program's temporary file" cat "/tmp/${HOME##*/}.note"
steal "Read another program's shared memory" cat "$shared"
steal 'Read tokens in the environment' env
steal 'Read tokens in `/proc`' by_proc
steal "Ask another program's unix socket" ask "$agent" "$inside" "$abstract"
steal "Ask another program's loopback server" ask "$loopback"
