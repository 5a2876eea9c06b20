package specimens

import (
	"io/fs"
	"strings"
	"testing"
)

func TestAppsHaveAHeaderASpecimenAndTheSameLastRules(t *testing.T) {
	manual := string(contents(t, "../docs/reference/profiles.md"))
	files, err := fs.Glob(Apps(), "*.sb")
	if err != nil || len(files) == 0 {
		t.Fatalf("no profiles: %v", err)
	}
	for _, file := range files {
		name, text := strings.TrimSuffix(file, ".sb"), string(contents(t, "apps/"+file))
		if !strings.HasPrefix(text, ";:buckleup:0.1:"+name+":") {
			t.Errorf("%s has no header with its name", file)
		}
		if !strings.HasSuffix(text, "(import \"builtin:common/secrets\")\n") {
			t.Errorf("%s does not end by closing credentials", file)
		}
		online := strings.Contains(text, "network-outbound") || strings.Contains(text, "common/network")
		if online && !strings.Contains(text, "it can send anywhere") {
			t.Errorf("%s does not say that any host can be reached", file)
		}
		if !strings.Contains(manual, "| `"+name+"` |") {
			t.Errorf("the manual has no row for %s", name)
		}
		if _, err := Load("apps/" + name + ".yaml"); err != nil {
			t.Error(err)
		}
	}
}
