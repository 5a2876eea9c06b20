package gitfile

import (
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// What we accept and git does too must mean the same to both, or a setting could hide from the check.
func TestConfigsAreReadAsGitReadsThem(t *testing.T) {
	testenv.Program(t, "git")
	pieces := []string{
		"[core]", `[a "b\"]"]`, "[A.b]", "\n", "\n", "\nk=", "\nK-2 = ", "k", "=", " ", "\t", "\r", "\r\n", `"`, `\`, "\\\n", `\\`, `\n`, "#", ";", "v", "\f", "\v",
	}
	random, file, compared := rand.New(rand.NewPCG(1, 2)), filepath.Join(t.TempDir(), "config"), 0
	for compared < 300 {
		text := "[s]k="
		for range random.IntN(14) {
			text += pieces[random.IntN(len(pieces))]
		}
		settings, err := ParseConfig([]byte(text))
		if err != nil {
			continue
		}
		compared++
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		listed, err := exec.CommandContext(t.Context(), "git", "config", "-z", "--list", "--file", file).Output()
		if err != nil {
			t.Fatalf("git refuses %q: %v", text, err)
		}
		var ours, gits strings.Builder
		for _, s := range settings {
			ours.WriteString(s.Key() + "\n" + s.Value + "\x00")
		}
		for entry := range strings.SplitSeq(strings.TrimSuffix(string(listed), "\x00"), "\x00") {
			if !strings.Contains(entry, "\n") {
				entry += "\ntrue"
			}
			gits.WriteString(entry + "\x00")
		}
		// Older gits turn each blank inside a value into a space.
		if spaces := strings.NewReplacer("\t", " ", "\r", " "); spaces.Replace(ours.String()) != spaces.Replace(gits.String()) {
			t.Fatalf("%q: we read %q, and git %q", text, ours.String(), gits.String())
		}
	}
}

func TestOnlyHarmlessChangesPass(t *testing.T) {
	const users = "[core]\nhooksPath=a\nhooksPath=b\n"
	for _, c := range []struct {
		name, old, text string
		harmless        bool
	}{
		{"config", users, users + "[user]name=x", true},
		{"config", users, "[core]\nhooksPath=b\nhooksPath=a\n", false},
		{"config", users, "[core]\nhooksPath=a\n", false},
		{"config", "", "[remote \"o\"]url=git@example.org:a/b.git", true},
		{"config", "", "[remote \"o\"]url=ssh://[::1]/a", true},
		{"config", "", "[remote.o]url=ext::x", false},
		{"config", "", "[remote \"o\"]url=helper://x", false},
		{"config", "", "[remote \"o\"]uploadpack=x", false},
		{"config", "", "[branch \"b\"]remote=--upload-pack=x", false},
		{"config", "", "[branch \"b\"]mergeOptions=-sx", false},
		{"config", "", "[user]name=x #\\\n[core]pager=x", false},
		{"config", "", "[include]path=x", false},
		{"config", "", "[user]name=\"x", false},
		{"opts", "", "[options]strategy=x", false},
		{"git-rebase-todo", "", "pick 1 exec\n\n# exec\n", true},
		{"git-rebase-todo", "", "pick 1\n\t x true\n", false},
	} {
		if err := CheckHarmless(c.name, []byte(c.old), []byte(c.text)); (err == nil) != c.harmless {
			t.Errorf("%s from %q to %q: %v", c.name, c.old, c.text, err)
		}
	}
}

func FuzzConfig(f *testing.F) {
	f.Add([]byte("[a \"b\\\"\"] k = \"v\\n\" \\\n ; c\n[d.e]\nf"))
	f.Fuzz(func(t *testing.T, text []byte) {
		_, err := ParseConfig(text)
		if unchanged := CheckHarmless("config", text, text); (err == nil) != (unchanged == nil) {
			t.Fatalf("parsing gives %v, and leaving it as it is gives %v", err, unchanged)
		}
	})
}
