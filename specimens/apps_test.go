package specimens

import (
	"io/fs"
	"strings"
	"testing"
)

// Each profile stands alone, so they all repeat the rules that close credentials.
func TestAppsHaveAHeaderASpecimenAndTheSameLastRules(t *testing.T) {
	const marker = "; Credentials stay closed"
	_, want, _ := strings.Cut(string(contents(t, "apps/agent.sb")), marker)
	manual := string(contents(t, "../docs/library.md"))
	files, err := fs.Glob(Apps(), "*")
	if err != nil || len(files) < 8 || want == "" {
		t.Fatalf("library %v, %v, last rules %q", files, err, want)
	}
	for _, file := range files {
		name, text := strings.TrimSuffix(file, ".sb"), string(contents(t, "apps/"+file))
		if !strings.HasPrefix(text, ";:buckleup:0.1:"+name+":") || !strings.HasSuffix(text, want) {
			t.Errorf("%s lacks its header, or does not end as agent.sb does", file)
		}
		if strings.Contains(text, "network-outbound") && !strings.Contains(text, "it can send anywhere") {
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
