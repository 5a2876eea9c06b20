package setup

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// tools prepares the user's build tools for one run.
type tools struct {
	Run
	out *Supplied
	// cache is the physical folder that only confined runs in this working directory use.
	cache string
}

// cacheVariables name a cache, and its folder within ours.
var cacheVariables = []struct {
	name, folder string
	// onlyIfSet is for one that follows another variable unless the user has set it.
	onlyIfSet bool
}{
	{name: "XDG_CACHE_HOME", folder: "xdg"},
	{name: "GOCACHE", folder: "go-build"},
	{name: "GOPATH", folder: "go"},
	{name: "GOMODCACHE", folder: "go/pkg/mod"},
	{name: "npm_config_cache", folder: "npm"},
	{name: "NPM_CONFIG_CACHE", folder: "npm", onlyIfSet: true},
	{name: "YARN_GLOBAL_FOLDER", folder: "yarn"},
	{name: "YARN_CACHE_FOLDER", folder: "yarn-cache", onlyIfSet: true},
	{name: "PNPM_HOME", folder: "pnpm"},
	{name: "PIP_CACHE_DIR", folder: "pip"},
	{name: "UV_CACHE_DIR", folder: "uv"},
	{name: "CARGO_HOME", folder: "cargo"},
}

// cachesAndSettings supplies CACHE, TOOL_SETTINGS and HIDDEN_SETTINGS.
func cachesAndSettings(run Run, s *Supplied) error {
	cache, err := run.makeFolder(projectIn(run.cacheStore(), run.Dir), s)
	if err != nil {
		return err
	}
	for _, v := range cacheVariables {
		if !v.onlyIfSet || run.Getenv(v.name) != "" {
			s.setenv(v.name, filepath.Join(cache, v.folder))
		}
	}
	t := tools{Run: run, out: s, cache: cache}
	t.java()
	return errors.Join(s.add("CACHE", cache), t.golang(), t.npm(), t.pip(), t.cargo(), t.otherSettings())
}

// java points the JVM at TMPDIR, which it ignores on Linux.
func (t tools) java() {
	hasJava := t.lookPath("java") != "" || t.Getenv("JAVA_HOME") != "" || filepath.Base(t.Program) == "java"
	if hasJava && !strings.Contains(t.TempDir, `"`) {
		// The user's options come last, and so win.
		options := `-XX:-UsePerfData "-Djava.io.tmpdir=` + t.TempDir + `" ` + t.Getenv("JAVA_TOOL_OPTIONS")
		t.out.setenv("JAVA_TOOL_OPTIONS", strings.TrimSpace(options))
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
