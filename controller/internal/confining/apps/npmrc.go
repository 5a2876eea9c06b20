package apps

import (
	"cmp"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

const defaultRegistry = "https://registry.npmjs.org/"

// An npmConfig holds settings by name, from one file or from the environment.
type npmConfig map[string]string

// npmSettings hold a URL under "registry" and each "@scope:registry".
type npmSettings struct {
	// chosen are the user's, and project are those by which the project's file overrides them.
	chosen, project npmConfig
	// repeated are those that npm would take from the user's file.
	repeated npmConfig
	// files are where chosen came from, or could.
	files []string
}

// readNpmSettings merges the settings as npm does: its own file, the global one, the user's,
// the project's, and last the environment. If the program is not npm, the npm on PATH is meant.
func readNpmSettings(npm target) *npmSettings {
	if filepath.Base(npm.name) != "npm" {
		path, _ := locate("npm") // Without it, the other settings still count.
		npm, _ = unwrap(path)
	}
	var ownFile string
	if script, err := filepath.EvalSymlinks(npm.file); err == nil && filepath.Base(script) == "npm-cli.js" {
		ownFile = filepath.Join(script, "../../npmrc")
	}
	variables, own := npmVariables(), readNpmrc(ownFile)
	userFile := expandHome(cmp.Or(variables["userconfig"], own["userconfig"], "~/.npmrc"))
	user := readNpmrc(userFile)
	setting := func(key string) string { return expandHome(cmp.Or(variables[key], user[key], own[key])) }
	globalFile := cmp.Or(setting("globalconfig"), filepath.Join(cmp.Or(setting("prefix"), nodePrefix()), "etc/npmrc"))

	s := &npmSettings{
		chosen: npmConfig{"registry": defaultRegistry}, project: readProjectNpmrc(userFile).registries(),
		repeated: user.registries(), files: []string{ownFile, userFile, globalFile},
	}
	for _, config := range []npmConfig{own, readNpmrc(globalFile), user, variables} {
		maps.Copy(s.chosen, config.registries())
	}
	maps.DeleteFunc(s.project, func(key, _ string) bool { return variables[key] != "" })
	maps.DeleteFunc(s.repeated, func(key, _ string) bool { return variables[key] != "" || s.project[key] != "" })
	return s
}

// registries returns those settings, without any login in their URLs.
func (c npmConfig) registries() npmConfig {
	found := npmConfig{}
	for key, value := range c {
		if value != "" && (key == "registry" || strings.HasPrefix(key, "@") && strings.HasSuffix(key, ":registry")) {
			if parsed, err := url.Parse(value); err == nil && parsed.User != nil {
				parsed.User = nil
				value = parsed.String()
			}
			found[key] = value
		}
	}
	return found
}

func npmVariables() npmConfig {
	config := npmConfig{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		if key, ok := strings.CutPrefix(strings.ToLower(name), "npm_config_"); ok && value != "" {
			config[strings.ReplaceAll(key, "_", "-")] = value
		}
	}
	return config
}

// nodePrefix is where npm's global settings are by default: above the folder that holds node.
func nodePrefix() string {
	node, _ := exec.LookPath("node")
	node, _ = filepath.EvalSymlinks(node)
	return cmp.Or(os.Getenv("PREFIX"), filepath.Join("/", node, "../.."))
}

func expandHome(path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		return os.Getenv("HOME") + "/" + rest
	}
	return path
}

// readProjectNpmrc reads the nearest file that is beside a package.json or in the working directory.
// Nothing is allowed by it, so it need not be exactly the one that npm finds.
func readProjectNpmrc(userFile string) npmConfig {
	cwd, _ := os.Getwd()
	user, _ := os.Stat(userFile)
	for dir := cwd; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		file := filepath.Join(dir, ".npmrc")
		if info, err := os.Stat(file); err == nil && !os.SameFile(info, user) && (dir == cwd || exists(filepath.Join(dir, "package.json"))) {
			// The user's variables stay out of it, or a note could spell one out as a host.
			text, _ := readRegular(file)
			return parseNpmrc(string(text), func(string) string { return "" })
		}
	}
	return nil
}

func readNpmrc(file string) npmConfig {
	text, _ := readRegular(file) // npm too goes on without a file that it cannot read.
	return parseNpmrc(string(text), os.Getenv)
}

// parseNpmrc reads the lines KEY=VALUE that come before any [section], with each ${VARIABLE} replaced.
func parseNpmrc(text string, getenv func(string) string) npmConfig {
	variable := regexp.MustCompile(`\$\{[^${}]+\}`)
	plain := func(word string) string {
		word = strings.TrimSpace(word)
		if len(word) > 1 && strings.ContainsAny(word[:1], `"'`) && word[0] == word[len(word)-1] {
			word = word[1 : len(word)-1]
		} else if i := strings.IndexAny(word, ";#"); i >= 0 {
			word = strings.TrimSpace(word[:i])
		}
		return variable.ReplaceAllStringFunc(word, func(use string) string { return getenv(strings.Trim(use, "${}?")) })
	}
	config := npmConfig{}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		if strings.HasPrefix(line, "[") {
			break
		}
		if key, value, ok := strings.Cut(line, "="); ok && plain(key) != "" {
			config[plain(key)] = plain(value)
		}
	}
	return config
}
