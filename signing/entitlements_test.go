package signing

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"howett.net/plist"
)

func TestBothEncodings(t *testing.T) {
	written := map[string]any{"on": true, "off": false, "one": "a", "many": []string{"a", "b"}, "none": []string{},
		"tree": map[string]any{"k": []any{"a", true, -7}}}
	want := Entitlements{"on": {Flag: true}, "off": {}, "one": {Values: []string{"a"}, JSON: `"a"`},
		"none": {JSON: "[]"}, "tree": {JSON: `{"k":["a",true,-7]}`}, "many": {Values: []string{"a", "b"}}}
	for prefix, format := range map[string]int{"": plist.BinaryFormat, "\n": plist.XMLFormat, "\uFEFF": plist.XMLFormat} {
		data, err := plist.Marshal(written, format)
		if err != nil {
			t.Fatal(err)
		}
		got, err := ParseEntitlements(append([]byte(prefix), data...))
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("prefix %q: %v\n%s", prefix, err, diff)
		}
	}
}

func TestPropertyListReadsBack(t *testing.T) {
	want := Entitlements{"on": {Flag: true}, "many": {Values: []string{"a"}}, "tree": {JSON: `{"k":[{},7]}`}}
	data, _ := want.PropertyList()
	if got, err := ParseEntitlements(data); err != nil || !cmp.Equal(got, want) {
		t.Errorf("got %v, %v from %s", got, err, data)
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]string{
		"":                        "no <plist>",
		`{"a": true}`:             "no <plist>",
		"bplist00":                "not an XML or binary",
		"<plist><dict>":           "not an XML or binary",
		"<plist><array/></plist>": "<dict>",
		"<plist><dict><key>n</key><real>1.5</real></dict></plist>":                                                       `"n" holds something other`,
		"<plist><dict><key>n</key><data>AA==</data></dict></plist>":                                                      `"n" holds something other`,
		"<plist><dict><key>n</key>" + strings.Repeat("<array>", 20) + strings.Repeat("</array>", 20) + "</dict></plist>": "too deeply",
		strings.Repeat(" ", maxEntitlementBytes+1):                                                                       "256 KiB",
	} {
		if _, err := ParseEntitlements([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.70q: got %v, want %q", text, err, want)
		}
	}
}

func FuzzParseEntitlements(f *testing.F) {
	for _, format := range []int{plist.BinaryFormat, plist.XMLFormat} {
		data, err := plist.Marshal(map[string]any{"on": true, "many": []string{"a", "b"}, "tree": map[string]any{"k": []any{1, "a"}}}, format)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := ParseEntitlements(data); (got == nil) == (err == nil) {
			t.Errorf("got %v and %v, want one of them", got, err)
		}
	})
}
