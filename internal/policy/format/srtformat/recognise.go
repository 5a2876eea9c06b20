package srtformat

import (
	"bytes"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// telltale is needed as many other files have a key "permissions", "network" or "hooks".
const telltale = `"((allow|deny)(Read|Write)|(allowed|denied)Domains|excludedCommands|allowUnsandboxedCommands|autoAllowBashIfSandboxed)"\s*:` +
	`|"(Read|Edit|Write|Bash|WebFetch)\(|"sandbox"\s*:\s*\{\s*"enabled"|claude-code-settings`

// dialectOf names the format of a file, or returns "". It does not parse the file, so that
// a broken one is still known for what it is. Its name counts only where its keys say nothing.
func dialectOf(source sbpl.Source) string {
	keys, isObject := topKeys(source.Text)
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(keys, name) })
	}
	base := filepath.Base(source.Name)
	isSettings := strings.Contains(base, "settings") && filepath.Ext(base) == ".json"
	switch {
	case has("policy", "probe_plan", "specimen_id", "format", "file", "source", "sbpl_source", "promises", "unveil"):
		return ""
	case has("sandbox", "permissions"), isSettings && filepath.Base(filepath.Dir(source.Name)) == ".claude":
		return claudeName
	case has("network", "filesystem"), isSettings && strings.Contains(base, "srt"):
		return srtName
	case has("hooks", "enabledPlugins", "statusLine", "apiKeyHelper"), isObject && bytes.Contains(source.Text, []byte("claude-code-settings")):
		return claudeName
	}
	return ""
}

// topKeys returns the keys of the outermost object in what is meant as JSON. It passes over comments.
func topKeys(text []byte) (keys []string, isObject bool) {
	text = bytes.TrimPrefix(text, []byte(byteOrderMark))
	depth, lastString := 0, []byte(nil)
	for len(text) > 0 {
		first, rest := text[0], text[1:]
		switch {
		case bytes.HasPrefix(text, []byte("//")):
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
		case bytes.HasPrefix(text, []byte("/*")):
			_, rest, _ = bytes.Cut(rest, []byte("*/"))
		case first <= ' ':
		case !isObject && first != '{':
			return nil, false
		case first == '{' || first == '[':
			depth, isObject = depth+1, true
		case first == '}' || first == ']':
			depth--
		case first == '"' || first == '\'':
			lastString, rest = cutString(rest, first)
		case first == ':' && depth == 1:
			keys, lastString = append(keys, string(lastString)), nil
		}
		text = rest
	}
	return keys, isObject
}

// cutString splits text at the quote that ends a string, or else at the end of the line.
func cutString(text []byte, quote byte) (inside, rest []byte) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case quote, '\n':
			return text[:i], text[i+1:]
		}
	}
	return text, nil
}
