# Makes a developer's home, with linked settings, secrets, a project and a linked worktree.
mkdir -p dotfiles vault/ssh .aws .claude .codex .config/gh .cache/go-build served project/lib
cat >dotfiles/gitconfig <<-END
	[user]
	name = Developer
	email = developer@example.org
	[core]
	excludesFile = ~/.gitignore_global
	[init]
	defaultBranch = main
END
ln -s dotfiles/gitconfig .gitconfig
printf '%s\n' '*.swp' script.sh >.gitignore_global
: >.bashrc
echo '{}' >.claude/settings.json
mkdir -p /tmp/claude # srt's TMPDIR
echo '{"network": {"allowedDomains": [], "deniedDomains": []},
  "filesystem": {"allowWrite": ["."], "denyRead": [], "denyWrite": []}}' >.srt-settings.json

ln -s vault/ssh .ssh
for file in vault/ssh/id_ed25519 .aws/credentials .config/gh/hosts.yml .claude/.credentials.json diary.txt \
	project/.env project/.env.production /tmp/"${HOME##*/}".note; do
	echo KEY=pl4nted >"$file"
done
printf '%s\n' "registry=$SERVER/npm/" "${SERVER#http:}/other/:_authToken=pl4nted" >.npmrc

cd project
git init -q
printf '%s\n' .env .env.production >.gitignore
echo KEY= >.env.example
echo one >lib/notes
git add -A
git commit -qm First
git clone -q --bare . ../served/library.git
git worktree add -q ../worktree
