package load

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// reservedEndings end the paths that only a policy has. Such a file counts whatever it holds,
// so that a broken one is not passed over. An empty format is left to the content.
var reservedEndings = [...]struct{ ending, format string }{
	{".sb", ""},
	{".sbpl", ""},
	{"/.srt-settings.json", "srt"},
	{"/srt-settings.json", "srt"},
	{"/.claude/settings.json", "claude"},
	{"/.claude/settings.local.json", "claude"},
	{"/.codex/config.toml", "codex"},
}

// profileHead is how much is read of a file whose name does not suggest a policy.
const profileHead = 16 << 10

// Identify reports whether a file that was found in a folder is a policy or a specimen, and gives
// its format if its name settles that. [Read] takes any file for a policy, and this does not.
func Identify(path string) (formatName string, isPolicy bool) {
	absolute, _ := filepath.Abs(path) // Without a current directory, no file is found.
	for _, reserved := range reservedEndings {
		if strings.HasSuffix(absolute, reserved.ending) {
			return reserved.format, true
		}
	}
	if mode, err := (host.Disk{}).Type(path); err != nil || !mode.IsRegular() {
		return "", false
	}
	if !slices.Contains([]string{".json", ".yaml", ".yml", ".toml"}, strings.ToLower(filepath.Ext(path))) {
		head, _ := host.ReadFile(path, profileHead)
		return "", startsAsProfile(head)
	}
	text, err := host.ReadFile(path, document.MaxBytes)
	if err != nil {
		return "", errors.Is(err, fs.ErrPermission) // It may be one, so it fails as one.
	}
	file := sbpl.Source{Name: path, Text: text}
	if f := named(recognise(file)); f != nil {
		return "", regexp.MustCompile(f.Telltale).Match(asUTF8(text))
	}
	return "", hasSpecimenKeys(file)
}

// startsAsProfile asks for a rule too, as other languages also start with (version 1).
func startsAsProfile(head []byte) bool {
	head = asUTF8(head)
	return bytes.Contains(head, []byte("(version")) &&
		regexp.MustCompile(`(?s)^(\s|;[^\n]*\n|#\|.*?\|#)*\(version\s+\d+\s*\).*\((allow|deny|import)\s`).Match(head)
}

// hasSpecimenKeys is true of a specimen, and of a file that holds what one has under "policy".
func hasSpecimenKeys(file sbpl.Source) bool {
	has, err := document.Decode(file.Name, file.Text, "", func(_ *document.Decoder, root *document.Node) bool {
		sections, formatName := Sections(root), root.Get("format")
		return root.Get("probe_plan") != nil || len(sections) > 0 && root.Get("specimen_id") != nil ||
			formatName != nil && named(formatName.Text) != nil || slices.ContainsFunc(sections, isSection)
	})
	if err == nil {
		return has
	}
	// It does not parse, so look for what only our files say.
	return regexp.MustCompile(`\bprobe_plan["']?\s*:|\bformat["']?\s*:\s*["']?pledge\b`).Match(asUTF8(file.Text))
}

// isSection tells our "policy" from that of other tools, which has other keys and names other files.
func isSection(n *document.Node) bool {
	if n == nil || slices.ContainsFunc(n.Entries, func(e document.Entry) bool { return !slices.Contains(SectionKeys, e.Key) }) {
		return false
	}
	return slices.ContainsFunc(n.Entries, func(e document.Entry) bool {
		isProfile := func(name *document.Node) bool { return filepath.Ext(name.Text) == ".sb" }
		return e.Key == "format" && named(e.Value.Text) != nil || e.Key == "sbpl_source" ||
			e.Key == "source" && startsAsProfile([]byte(e.Value.Text)) ||
			e.Key == "file" && (isProfile(e.Value) || slices.ContainsFunc(e.Value.Items, isProfile))
	})
}
