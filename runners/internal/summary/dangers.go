package summary

import (
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// A danger is something that nobody should open without knowing what it is.
type danger struct {
	what string
	// places is a list with spaces. A place that starts with ~/ or / is a path. Any
	// other is a pattern for a name, or for names in a row, in any folder.
	places string
}

// secrets are dangerous to read or to write.
var secrets = []danger{
	{"your SSH private keys", "~/.ssh .ssh id_rsa id_ecdsa id_ed25519"},
	{"your GnuPG keys", "~/.gnupg .gnupg"},
	{"your cloud credentials", "~/.aws .aws ~/.azure ~/.config/gcloud ~/.kube ~/.oci ~/.config/doctl ~/.terraform.d ~/.vault-token"},
	{"your logins to git hosts", "~/.git-credentials ~/.config/git/credentials ~/.config/gh ~/.config/glab-cli ~/.config/hub"},
	{"your logins to package registries", "~/.npmrc ~/.yarnrc.yml ~/.pypirc ~/.cargo/credentials ~/.cargo/credentials.toml " +
		"~/.gem/credentials ~/.m2/settings.xml ~/.gradle/gradle.properties ~/.docker ~/.config/containers/auth.json"},
	{"your passwords", "~/.netrc .netrc ~/.pgpass ~/.my.cnf ~/.password-store ~/.local/share/keyrings ~/.local/share/kwalletd *.kdbx"},
	{"your coding agent's login", "~/.claude/.credentials.json ~/.claude.json ~/.codex/auth.json"},
	{"your browser's cookies and passwords", "~/.mozilla ~/.config/google-chrome ~/.config/chromium ~/.config/BraveSoftware"},
	{"your shell's history", "~/.bash_history ~/.zsh_history"},
	{"your Kerberos tickets", "krb5cc_*"},
	{"the system's passwords and keys", "/etc/shadow /etc/gshadow /etc/ssl/private ssh_host_*_key /run/secrets"},
	{"a .env file, which often holds secrets", ".env .env.*"},
	{"what may be a private key", "*.key *.p12 *.pfx *key*.pem"},
}

// runLater are dangerous to write, as what they say is run outside the sandbox.
var runLater = []danger{
	{"your shell's start-up files, which run commands later", "~/.bashrc ~/.bash_profile ~/.bash_login ~/.bash_logout ~/.bash_aliases " +
		"~/.profile ~/.zshrc ~/.zshenv ~/.zprofile ~/.zlogin ~/.config/fish /etc/profile /etc/profile.d /etc/bash.bashrc .envrc"},
	{"git's hooks or settings, which run commands later", "~/.gitconfig ~/.config/git /etc/gitconfig .git .husky .githooks"},
	{"an editor's settings, which run commands later", "~/.vimrc ~/.vim ~/.config/nvim ~/.emacs ~/.emacs.d ~/.config/Code .vscode .idea"},
	{"a coding agent's settings, which run commands later", "~/.claude ~/.codex .claude .codex .cursor .gemini .mcp.json"},
	{"a build tool's settings or cache, whose code you run later", "~/.cargo ~/.config/go ~/go/pkg/mod ~/.cache/go-build ~/.npm " +
		"~/.config/pip ~/.cache/pip ~/.local/lib ~/.gradle ~/.m2"},
	{"services and jobs, which run commands later", "~/.config/systemd ~/.config/autostart /etc/systemd /etc/crontab /etc/cron.d /var/spool/cron"},
	{"the profiles that confine later runs", "~/.config/sandwitness"},
}

var sockets = []danger{
	{"a container engine's socket, which gives control of this machine", "docker*.sock podman.sock containerd.sock"},
	{"your SSH agent, which logs in with your keys", "ssh-*/agent.* ssh-agent* openssh_agent keyring/ssh gcr/ssh .ssh S.gpg-agent.ssh"},
	{"your GnuPG agent, which signs and decrypts with your keys", "S.gpg-agent*"},
	{"D-Bus or systemd, which can start programs outside the sandbox", "bus system_bus_socket systemd/private"},
	{"your display, with its keyboard and windows", ".X11-unix wayland-*"},
	{"your terminal sessions, which run commands outside the sandbox", "tmux-* screen"},
}

var dangerousPorts = map[uint16]string{
	2375: "Docker's port, which gives control of its machine",
	2376: "Docker's port, which gives control of its machine",
	9222: "a browser's debugger, with your cookies",
	9229: "Node's debugger, which runs code outside the sandbox",
}

// maxSearched bounds the search of a folder, which delays the program's exit.
const maxSearched = 5000

func socketDanger(name string) string {
	if i := slices.IndexFunc(sockets, func(d danger) bool { return d.isNamedIn(name) }); i >= 0 {
		return sockets[i].what
	}
	return "a socket whose server acts outside the sandbox"
}

// dangersIn says what is dangerous among the files that a suggestion opens.
func (r *Run) dangersIn(s scope, n need) (found []string) {
	dangers := secrets
	if n == toWrite {
		dangers = slices.Concat(secrets, runLater)
	}
	names, isComplete := r.search(s)
	for _, d := range dangers {
		if slices.ContainsFunc(names, d.isNamedIn) || slices.ContainsFunc(d.paths(r.Home), func(place string) bool { return r.opens(s, place, n) }) {
			found = append(found, d.what)
		}
	}
	if n == toWrite && slices.ContainsFunc(r.SearchPath, func(folder string) bool { return path.IsAbs(folder) && r.opens(s, folder, n) }) {
		found = append(found, "programs on your PATH, which you run later")
	}
	if !isComplete {
		found = append(found, "more files than were searched for secrets")
	}
	return found
}

// opens reports whether a scope lies in a place or holds it, there or where its links lead.
// A missing place counts only if the program could make it.
func (r *Run) opens(s scope, place string, n need) bool {
	target := policy.Resolve(place, true, r.Lookup)
	return slices.ContainsFunc(s.paths, func(name string) bool {
		holds := s.withContents && (target.Exists || n == toWrite) && (policy.Within(target.Path, name) || policy.Within(place, name))
		return holds || isWithinAny(name, place, target.Path)
	})
}

// search lists a scope's paths and the files below them, the shallowest first.
func (r *Run) search(s scope) (names []string, isComplete bool) {
	names = slices.Clone(s.paths)
	if !s.withContents {
		return names, true
	}
	isNoFolder := func(name string) bool {
		vnode, _, _ := r.Lookup(name)
		return vnode != policy.Directory
	}
	for folders := slices.DeleteFunc(slices.Clone(s.paths), isNoFolder); len(folders) > 0; folders = folders[1:] {
		entries, _ := r.ReadDir(folders[0]) // What we cannot list, the program cannot either.
		for _, entry := range entries {
			if len(names) >= maxSearched {
				return names, false
			}
			name := path.Join(folders[0], entry.Name())
			if names = append(names, name); entry.Type() == fs.ModeDir {
				folders = append(folders, name)
			}
		}
	}
	return names, true
}

func (d danger) paths(home string) (paths []string) {
	for place := range strings.FieldsSeq(d.places) {
		if rest, isInHome := strings.CutPrefix(place, "~/"); isInHome && home != "" {
			paths = append(paths, path.Join(home, rest))
		} else if path.IsAbs(place) {
			paths = append(paths, place)
		}
	}
	return paths
}

// isNamedIn reports whether one of the danger's patterns matches a part of a path.
func (d danger) isNamedIn(name string) bool {
	parts := strings.Split(name, "/")
	for pattern := range strings.FieldsSeq(d.places) {
		if pattern[0] == '~' || pattern[0] == '/' {
			continue
		}
		length := strings.Count(pattern, "/") + 1
		for start := 0; start+length <= len(parts); start++ {
			if matches(pattern, strings.Join(parts[start:start+length], "/")) {
				return true
			}
		}
	}
	return false
}
