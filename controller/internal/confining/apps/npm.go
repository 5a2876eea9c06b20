package apps

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/sibling"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// npmMarker is the line by which a profile asks for npm's registries to be allowed.
const npmMarker = "; sandwitness:allow npm-registries"

// npmQueryProfile confines npm while it is asked for its settings.
const npmQueryProfile = "(version 1)(allow default)(deny network* file-write* (with no-log))"

const npmQueryTimeout = time.Minute

// npmSettings are npm's answer, which has merged its defaults, its files and the environment.
type npmSettings struct {
	// registries holds a URL under "registry" and each "@scope:registry".
	registries           map[string]string
	userFile, globalFile string
}

func (p *Profile) wantsNpmRegistries() bool {
	return slices.ContainsFunc(strings.Split(p.Text, "\n"), func(line string) bool { return strings.TrimSpace(line) == npmMarker })
}

// An npmProgram is npm's name, and the file to execute for it.
type npmProgram struct{ name, file string }

// query runs one of npm's commands in dir, and returns what it printed.
func (n npmProgram) query(dir string, args ...string) ([]byte, error) {
	launcher, err := sibling.Path("sandwitness-exec")
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), npmQueryTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, launcher, slices.Concat([]string{"-p", npmQueryProfile, "--program", n.file, "--", n.name, "--no-update-notifier"}, args)...)
	var complaints bytes.Buffer
	cmd.Dir, cmd.Stderr, cmd.WaitDelay = dir, &complaints, time.Second
	output, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("cannot tell npm's registries, as \"npm %s\" failed: %w\n%s", strings.Join(args, " "), err, bytes.TrimSpace(complaints.Bytes()))
	}
	return output, nil
}

func (n npmProgram) listSettings() ([]byte, error) {
	output, err := n.query("", "config", "list", "--json")
	if err == nil || !strings.Contains(err.Error(), "ENOWORKSPACES") {
		return output, err
	}
	// npm does not list them in a workspace, whose settings are those of the project's top folder.
	top, _ := n.query("", "prefix") // It fails too if workspaces are turned on in this very folder.
	return n.query(strings.TrimSuffix(string(top), "\n"), "config", "list", "--json", "--no-workspaces")
}

// askNpm runs the given program if that is npm, and otherwise the npm on PATH.
func askNpm(npm npmProgram) (_ *npmSettings, err error) {
	if filepath.Base(npm.name) != "npm" {
		if npm.name, err = locate("npm"); err != nil {
			return nil, err
		}
		if npm.file, err = unwrap(npm.name); err != nil {
			return nil, err
		}
	}
	output, err := npm.listSettings()
	if err != nil {
		return nil, err
	}
	var all map[string]json.RawMessage
	if err := json.Unmarshal(output, &all); err != nil {
		return nil, fmt.Errorf("cannot tell npm's registries, as its list of settings is not JSON: %w", err)
	}
	settings := &npmSettings{registries: map[string]string{}}
	for key, raw := range all {
		var value string
		switch {
		case json.Unmarshal(raw, &value) != nil || value == "":
		case key == "registry" || strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry"):
			settings.registries[key] = value
		case key == "userconfig":
			settings.userFile = value
		case key == "globalconfig":
			settings.globalFile = value
		}
	}
	return settings, nil
}

// rules allow each registry's host, on its port alone.
func (s *npmSettings) rules() (rules []syntax.Expr, err error) {
	for _, key := range slices.Sorted(maps.Keys(s.registries)) {
		pattern, err := registryHost(s.registries[key])
		if err != nil {
			return nil, fmt.Errorf("npm's setting %q: %w", key, err)
		}
		if pattern.Name == "localhost" || pattern.Prefix.IsValid() && hosts.IsLocal(pattern.Prefix.Addr()) {
			// A host list leaves loopback to the profile's other rules.
			local := syntax.Form("remote", "tcp", syntax.String(fmt.Sprintf("localhost:%d", pattern.Port)))
			rules = append(rules, syntax.Rule(policy.Allow, policy.Outbound, local))
		} else {
			rules = append(rules, syntax.Form("allow-host", syntax.String(pattern.String())))
		}
	}
	return rules, nil
}

func registryHost(address string) (hosts.Pattern, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.Contains(parsed.Host, "*") {
		return hosts.Pattern{}, errors.New("it is no http or https URL of one host")
	}
	port := parsed.Port()
	if port == "" && parsed.Scheme == "http" {
		port = "80"
	}
	return hosts.Parse(net.JoinHostPort(parsed.Hostname(), cmp.Or(port, "443")))
}

// checkFiles refuses a file of settings that the confined program could change, as it
// would then choose the hosts of its own next run.
func (s *npmSettings) checkFiles(model *policy.Policy) error {
	dir, err := host.Physical(".")
	if err != nil {
		return err
	}
	files := []string{s.userFile, s.globalFile, "/.npmrc"}
	for ; dir != "/"; dir = filepath.Dir(dir) {
		files = append(files, filepath.Join(dir, ".npmrc"))
	}
	for _, name := range files {
		if name != "" && canChange(model, policy.Resolve(name, true, host.Lookup)) {
			return fmt.Errorf("%s chooses npm's registries, and a confined script could change it\n"+
				"hint: make it a plain file called .npmrc, or keep it where the profile cannot write", name)
		}
	}
	return nil
}

// canChange reports whether a policy lets a file be written, or a link on the way to it be replaced.
func canChange(model *policy.Policy, file policy.Resolution) bool {
	allows := func(action policy.Action, path string, vnode policy.Vnode) bool {
		return model.Judge(action, &policy.Subject{Path: path, Vnode: vnode}).Verdict != policy.Deny
	}
	return file.Vnode == policy.RegularFile && (allows(policy.Write, file.Path, file.Vnode) ||
		slices.ContainsFunc(file.Links, func(link policy.Link) bool { return allows(policy.Remove, link.Path, policy.Symlink) }))
}

// environment repeats the registries of the user's own file, which the profile keeps shut for
// the tokens in it. Each has the value that npm chose, so a project's setting still wins.
func (s *npmSettings) environment() (variables []string) {
	text, _ := readRegular(s.userFile) // Most users have none.
	for _, key := range slices.Sorted(maps.Keys(s.registries)) {
		if regexp.MustCompile(`(?m)^[\s"']*` + regexp.QuoteMeta(key) + `[\s"']*=`).Match(text) {
			variables = append(variables, "npm_config_"+key+"="+s.registries[key])
		}
	}
	return variables
}
