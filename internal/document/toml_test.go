package document

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
)

const sampleTOML = `top = "x"
[a."b.c"]
list = [
  "é", 2,
]
inline = {
  deep.on = true,
}
[[many]]
[[many]]
[many.sub]
at = 07:32
[a]
late = "\x41"
`

func TestTOMLKeepsPositions(t *testing.T) {
	root, fault := ParseTOML([]byte("\uFEFF" + sampleTOML))
	if fault != nil {
		t.Fatal(fault)
	}
	table := root.Get("a").Get("b.c")
	for want, n := range map[string]*Node{
		"1:7 a string x":      root.Get("top"),
		"4:8 a number 2":      table.Get("list").Items[1],
		"7:13 a boolean true": table.Get("inline").Get("deep").Get("on"),
		"12:6 a number 07:32": root.Get("many").Items[1].Get("sub").Get("at"),
		"14:8 a string A":     root.Get("a").Get("late"),
	} {
		if got := fmt.Sprintf("%d:%d %s %s", n.Line, n.Column, n.Kind, n.Text); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestTOMLFaults(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1\na = 2":                           ":2:1: not valid TOML",
		"a = 1\n[a.b]":                           ":2:2: not valid TOML",
		"\na = \"x":                              ":2:",
		"a = '\xff'":                             "not valid UTF-8",
		strings.Repeat("a.", 2000) + "a = 1":     "limit of 1,000 levels",
		strings.Repeat("#", MaxTOMLBytes+1):      "limit of 1 MiB",
		strings.Repeat("[[a]]\n", MaxTOMLValues): "limit of 10,000 values",
	} {
		if _, fault := ParseTOML([]byte(text)); fault == nil || !strings.Contains(fault.Error(), want) {
			t.Errorf("%.20q: got %v, want %q", text, fault, want)
		}
	}
	if _, fault := ParseTOML([]byte(strings.Repeat("#", MaxTOMLBytes))); fault != nil {
		t.Errorf("at the limit: %v", fault)
	}
}

// FuzzTOML checks that the tree has the shape and the strings that the library decodes.
func FuzzTOML(f *testing.F) {
	f.Add([]byte(sampleTOML))
	f.Fuzz(func(t *testing.T, text []byte) {
		var decoded map[string]any
		if root, fault := ParseTOML(text); fault == nil && toml.Unmarshal(text, &decoded) == nil && !sameAsDecoded(root, decoded) {
			t.Errorf("the tree differs from %v", decoded)
		}
	})
}

func sameAsDecoded(n *Node, decoded any) bool {
	switch decoded := decoded.(type) {
	case map[string]any:
		same := n.Kind == Mapping && len(n.Entries) == len(decoded)
		for _, e := range n.Entries {
			same = same && sameAsDecoded(e.Value, decoded[e.Key])
		}
		return same
	case []any:
		same := n.Kind == List && len(n.Items) == len(decoded)
		for i, item := range n.Items {
			same = same && sameAsDecoded(item, decoded[i])
		}
		return same
	case string:
		return n.Kind == String && n.Text == decoded
	case bool:
		return n.Kind == Boolean && n.Text == fmt.Sprint(decoded)
	}
	return decoded != nil && n.Kind == Number
}
