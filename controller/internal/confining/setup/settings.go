package setup

import (
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// A settingsFile is a tool's file that the profile, as it stands, keeps closed.
type settingsFile struct {
	// path is physical.
	path, text string
}

// closedSettings reads a tool's file. It reports false if there is none, or the profile opens it already.
func (t tools) closedSettings(path string) (settingsFile, bool) {
	found, trusted := t.Trusted(path)
	if found.Vnode != policy.RegularFile || t.allows(policy.Read, found.Path, found.Vnode) {
		return settingsFile{}, false
	}
	if !trusted {
		t.out.notef("%q stays closed, as a confined program could have chosen where it leads; --allow-read opens it", path)
		return settingsFile{}, false
	}
	text, err := host.ReadPolicy(found.Path)
	return settingsFile{path: found.Path, text: string(text)}, err == nil // Unconfined, the tool could not read it either.
}

// shareCopy stores settings where the program can read but not change them, and returns the file.
func (t tools) shareCopy(text string) (string, error) {
	dir, err := t.makeFolder(filepath.Join(t.cacheStore(), "settings"), t.out)
	if err != nil {
		return "", err
	}
	name := digest(text)
	if err := fill(dir, func(root *os.Root) error { return replaceIn(root, name, text) }); err != nil {
		return "", err
	}
	return filepath.Join(dir, name), t.out.add("TOOL_SETTINGS", filepath.Join(dir, name))
}

// shareNamed opens what a setting names, by path or file: URL: certificates, or a folder of packages.
func (t tools) shareNamed(value string) error {
	value = strings.Trim(value, `"'`)
	if address, err := url.Parse(value); err == nil && address.Scheme == "file" {
		value = address.Path
	} else if rest, ok := strings.CutPrefix(value, "~/"); ok {
		value = filepath.Join(t.Home, rest)
	}
	found, ok := t.Trusted(value)
	isOpen := t.allows(policy.Read, found.Path, found.Vnode) || slices.Contains(strings.Split(t.out.Params["TOOL_SETTINGS"], "\n"), found.Path)
	if !ok || !found.Exists || isOpen || t.tooBroad(found.Path) {
		return nil
	}
	if found.Vnode == policy.RegularFile {
		if text, err := host.ReadPolicy(found.Path); err != nil || strings.Contains(string(text), "PRIVATE KEY") {
			return nil //nolint:nilerr // The tool will say that it cannot read it.
		}
	}
	return t.out.add("TOOL_SETTINGS", found.Path)
}

// configFolder is where Go keeps settings on this system.
func (t tools) configFolder() string {
	if runtime.GOOS == "darwin" {
		return filepath.Join(t.Home, "Library/Application Support")
	}
	return t.folder("XDG_CONFIG_HOME", ".config")
}

// otherSettings opens files that no variable can replace by a copy, if they hold no credential.
func (t tools) otherSettings() error {
	config := t.folder("XDG_CONFIG_HOME", ".config")
	files := []string{t.Getenv("UV_CONFIG_FILE"), config + "/uv/uv.toml", "/etc/uv/uv.toml", config + "/pnpm/rc", config + "/pnpm/config.yaml"}
	for _, name := range []string{".yarnrc", ".yarnrc.yml", ".bunfig.toml", ".condarc", ".tool-versions", ".inputrc"} {
		files = append(files, filepath.Join(t.Home, name))
	}
	// npm takes a project's settings from its top folder, which may be above the working directory.
	for dir := filepath.Dir(t.Dir); dir != "/" && dir != t.Home; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "package.json")) {
			files = append(files, filepath.Join(dir, ".npmrc"))
		}
	}
	var errs []error
	for _, path := range files {
		switch file, ok := t.closedSettings(path); {
		case !ok:
		case holdsCredential(file.text):
			t.out.notef("%q holds a credential, so its tool goes without all its settings; --allow-read opens it, credential included", path)
		default:
			errs = append(errs, t.out.add("TOOL_SETTINGS", file.path))
		}
	}
	for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "PIP_CERT", "CARGO_HTTP_CAINFO"} {
		errs = append(errs, t.shareNamed(t.Getenv(name)))
	}
	return errors.Join(errs...)
}

// credentialName matches the name of a setting that holds a credential.
const credentialName = `(?:token|password|passwd|passphrase|secret\w*|_auth|authident|authorization|[\W_]key|apikey|^key|^otp)`

// The patterns are compiled on first use, as most commands need none.
var (
	credentialKey  = lazyPattern(`(?i)` + credentialName + `$`)
	credentialLine = lazyPattern(`(?im)` + credentialName + `["']?\s*[=:\s]\s*\S|://[^/\s]+/t/`) // The last is conda's form.
	urlLogin       = lazyPattern(`://[^/\s"']*@`)
)

func lazyPattern(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// holdsCredential looks at comments too, where an old token often stays.
func holdsCredential(text string) bool {
	return credentialLine().MatchString(text) || urlLogin().MatchString(text)
}

// withoutLogin takes the user and password out of each URL.
func withoutLogin(text string) string { return urlLogin().ReplaceAllString(text, "://") }

// plainSettings returns the NAME=VALUE lines of a file, but for comments and credentials, and their values.
func plainSettings(text string) (kept string, values map[string]string) {
	values = map[string]string{}
	for line := range strings.Lines(text) {
		line = withoutLogin(strings.TrimSpace(line))
		name, value, _ := strings.Cut(line, "=")
		name = strings.Trim(name, " \t\"'")
		// In an .npmrc, all that is scoped to a URL is a login.
		if name == "" || strings.ContainsAny(name[:1], "#;/") || credentialKey().MatchString(name) {
			continue
		}
		kept += line + "\n"
		values[name] = strings.TrimSpace(value)
	}
	return kept, values
}
