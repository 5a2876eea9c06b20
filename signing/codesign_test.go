package signing

import (
	"bytes"
	"os"
	"reflect"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"howett.net/plist"
)

func TestCodesignIsGivenPlainXML(t *testing.T) {
	t.Chdir(t.TempDir())
	succeed(t, os.WriteFile("codesign", []byte("#!/bin/sh\nif [ $1 = --force ]; then cp \"$7\" given; fi\n"), 0o700))
	want := map[string]any{"flag": true, "one": "a & b", "list": []any{"c"}}
	binary, err := plist.Marshal(want, plist.BinaryFormat)
	succeed(t, err)
	text, err := plist.Marshal(want, plist.XMLFormat)
	succeed(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(text)
	succeed(t, err)
	for form, data := range map[string][]byte{"binary": binary, "UTF-16": wide, "BOM": append([]byte("\ufeff"), text...)} {
		succeed(t, os.WriteFile("asked.plist", data, 0o600))
		_, err := Codesign{Program: "./codesign"}.Sign(t.Context(), "runner", "asked.plist")
		succeed(t, err)
		given, err := os.ReadFile("given")
		succeed(t, err)
		var got map[string]any
		if _, err := plist.Unmarshal(given, &got); err != nil || !bytes.HasPrefix(given, []byte("<?xml")) || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: codesign was given %.20q", form, given)
		}
	}
	if left, _ := os.ReadDir("."); len(left) != 3 {
		t.Errorf("a file was left among %v", left)
	}
}
