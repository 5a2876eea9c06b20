package specimens

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
)

// yamlSteps is about as many ordinary steps as fit in YAML.
const yamlSteps = 4_500

func padded(text string, size int) string { return text + strings.Repeat("\n", size-len(text)) }

func yamlPlan(steps int) string {
	return head + "probe_plan:\n" + strings.Repeat("  - open_read: ${WORK}/a\n    expect: deny\n", steps)
}

func jsonPlan(steps int) string {
	const step = `{"open_read": "${WORK}/a", "expect": "deny"}`
	return `{"policy": {"source": "x"}, "probe_plan": [` + strings.Repeat(step+",", steps-1) + step + "]}"
}

// nested is JSON whose deepest list is at the given level.
func nested(depth int) string {
	return `{"policy": {"format": "f", "options": {"a": ` + strings.Repeat("[", depth-3) + strings.Repeat("]", depth-3) + "}}}"
}

func aliasChain(links int, link string) string {
	var b strings.Builder
	b.WriteString("- &a0 {k: v}\n")
	for i := range links {
		fmt.Fprintf(&b, "- &a%d %s\n", i+1, strings.ReplaceAll(link, "*", fmt.Sprintf("*a%d", i)))
	}
	return b.String()
}

func TestAtTheLimits(t *testing.T) {
	same(t, maxSteps, len(mustParse(t, "s", jsonPlan(maxSteps)).Steps))
	same(t, yamlSteps, len(mustParse(t, "s", padded(yamlPlan(yamlSteps), document.MaxYAMLBytes)).Steps))
	// JSON has its own limit under any name.
	mustParse(t, "s.yaml", padded(jsonPlan(1), document.MaxBytes))
	mustParse(t, "s", head+"description: |\n  %TAG is only text here")
	mustParse(t, "s", nested(document.MaxNesting))
	mustParse(t, "s", "---\n"+nested(document.MaxNesting))
	mustParse(t, "s", `{"policy": {"source": "`+strings.Repeat("x", host.MaxPolicyBytes)+`"}}`)
	// Only the plan's own items are steps.
	mustParse(t, "s", `{"policy": {"source": "x"}, "probe_plan": [{"spawn": "a", "args": [`+strings.Repeat(`"a",`, maxSteps)+`"a"]}]}`)
}

func TestPastTheLimits(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "half.sb"), strings.Repeat("x", host.MaxPolicyBytes/2+1))
	for name, test := range map[string]struct{ text, limit, outcome string }{
		"bytes":               {head + strings.Repeat("\n", document.MaxBytes), "16 MiB", diag.BadRequest},
		"YAML steps":          {yamlPlan(maxSteps + 1), "192 KiB for YAML", diag.BadRequest},
		"YAML bytes":          {padded(head, document.MaxYAMLBytes+1), "192 KiB for YAML", diag.BadRequest},
		"JSON values":         {"[" + strings.Repeat("0,", document.MaxValues) + "0]", "2,000,000 values", diag.BadRequest},
		"tag directive":       {"%TAG ! long\n---\n" + head, "%TAG", diag.BadRequest},
		"later directive":     {head + "...\r%TAG\t! long\n---", "%TAG", diag.BadRequest},
		"tiny values aliased": {"- &a [" + strings.Repeat("a,", 2000) + "]" + strings.Repeat("\n- *a", 2000), "aliases expanded", diag.BadRequest},
		"JSON steps":          {jsonPlan(maxSteps + 1), "100,000 steps", diag.BadRequest},
		"aliased steps":       {head + "probe_plan: [&s {fork: }" + strings.Repeat(", *s", maxSteps) + "]", "192 KiB for YAML", diag.BadRequest},
		"JSON nesting":        {nested(document.MaxNesting + 1), "1,000 levels", diag.BadRequest},
		"YAML nesting":        {"---\n" + nested(document.MaxNesting+1), "1,000 levels", diag.BadRequest},
		"unclosed JSON":       {strings.Repeat(`{"a":`, 50_000), "1,000 levels", diag.BadRequest},
		"unclosed YAML":       {strings.Repeat("[", 50_000), "1,000 levels", diag.BadRequest},
		"nesting by alias":    {aliasChain(document.MaxNesting, "[*]"), "1,000 levels", diag.BadRequest},
		"alias bomb":          {aliasChain(100, "[*, *, *, *]"), "aliases expanded", diag.BadRequest},
		"merge bomb":          {aliasChain(100, "{<<: [*, *, *, *]}"), "aliases expanded", diag.BadRequest},
		"long text aliased":   {"- &a " + strings.Repeat("x", 1<<17) + strings.Repeat("\n- *a", 128), "aliases expanded", diag.BadRequest},
		"inline policy":       {`{"policy": {"source": "` + strings.Repeat("x", host.MaxPolicyBytes+1) + `"}}`, "4 MiB", diag.PolicyTooLarge},
		"policy fragments":    {"policy: {file: [half.sb, half.sb]}", "4 MiB", diag.PolicyTooLarge},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("s", []byte(test.text), dir)
			if fault := asError(t, err); fault.Code != test.outcome || !strings.Contains(fault.Message, test.limit) {
				t.Errorf("got %s: %v", fault.Code, err)
			}
		})
	}
}

type endless struct{}

func (endless) Read(p []byte) (int, error) { return len(p), nil }

func TestReadStopsOnAnEndlessStream(t *testing.T) {
	_, err := Read("stdin", endless{}, "")
	same(t, "the specimen is larger than the limit of 16 MiB", asError(t, err).Message)
}

// BenchmarkParse is linear when MB/s holds steady as the plan grows.
func BenchmarkParse(b *testing.B) {
	for _, steps := range []int{10, 500, yamlSteps} {
		for name, text := range map[string]string{"yaml": yamlPlan(steps), "json": jsonPlan(steps)} {
			b.Run(fmt.Sprintf("%s/%d", name, steps), func(b *testing.B) {
				data := []byte(text)
				b.SetBytes(int64(len(data)))
				b.ReportAllocs()
				for b.Loop() {
					if _, err := Parse("s."+name, data, ""); err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
