package manual

import (
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

var (
	inlineCode  = regexp.MustCompile("`[^`\n]*`")
	link        = regexp.MustCompile(`\]\(([^) ]+)[^)]*\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
)

func (p page) relativeLinks() []string {
	var targets []string
	for _, m := range link.FindAllStringSubmatch(inlineCode.ReplaceAllString(p.prose, ""), -1) {
		if !strings.Contains(m[1], ":") {
			targets = append(targets, m[1])
		}
	}
	return targets
}

// anchors are the names that GitHub gives the headings.
func (p page) anchors() []string {
	var names []string
	for _, m := range heading.FindAllStringSubmatch(p.prose, -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-"))
	}
	return names
}

func TestLinksResolve(t *testing.T) {
	pages := readPages(t)
	for name, p := range pages {
		for _, target := range p.relativeLinks() {
			relative, anchor, _ := strings.Cut(target, "#")
			file := name
			if relative != "" {
				file = path.Join(path.Dir(name), relative)
			}
			if _, err := os.Stat(filepath.Join(testenv.Root(), file)); err != nil || !filepath.IsLocal(file) {
				t.Errorf("%s links to %s, which is not in the checkout", name, target)
			} else if anchor != "" && !slices.Contains(pages[file].anchors(), anchor) {
				t.Errorf("%s links to %s, which has no such heading", name, target)
			}
		}
	}
}

func TestIndexLinksToEveryPage(t *testing.T) {
	pages := readPages(t)
	const index = "docs/README.md"
	listed := []string{index}
	for _, target := range pages[index].relativeLinks() {
		listed = append(listed, path.Join("docs", target))
	}
	for name := range pages {
		if strings.HasPrefix(name, "docs/") && !slices.Contains(listed, name) {
			t.Errorf("%s does not link to %s", index, name)
		}
	}
}
