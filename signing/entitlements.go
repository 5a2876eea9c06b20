package signing

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"howett.net/plist"
)

// Real entitlements take a few KiB.
const maxEntitlementBytes = 256 << 10

// Entitlements are what a program is signed with, by name.
type Entitlements map[string]Entitlement

// An Entitlement is the value of one. In Values, a single string is a list of one.
type Entitlement struct {
	Flag   bool     `json:"flag"`
	Values []string `json:"values,omitempty"`
	// JSON is the whole value, unless that is a boolean or an array of one or more strings.
	JSON string `json:"json,omitempty"`
}

// LoadEntitlements reads the property list at path.
func LoadEntitlements(path string) (Entitlements, error) {
	data, err := readLimited(path, maxEntitlementBytes)
	if err != nil {
		return nil, err
	}
	entitlements, err := ParseEntitlements(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return entitlements, nil
}

// ParseEntitlements reads an XML or binary property list of at most 256 KiB: a
// dictionary of booleans, integers, strings, arrays and dictionaries.
func ParseEntitlements(data []byte) (Entitlements, error) {
	if len(data) > maxEntitlementBytes {
		return nil, fmt.Errorf("the entitlements exceed the limit of %d KiB", maxEntitlementBytes>>10)
	}
	root, err := decodePlist[lazyValue](data)
	if err != nil {
		return nil, fmt.Errorf("not an XML or binary property list: %w", err)
	}
	entitlements := make(Entitlements, len(root))
	reader := valueReader{room: 4 * maxEntitlementBytes}
	for _, name := range slices.Sorted(maps.Keys(root)) {
		if entitlements[name], err = reader.entitlement(root[name]); err != nil {
			return nil, fmt.Errorf("entitlement %q %w", name, err)
		}
	}
	return entitlements, nil
}

// A lazyValue is decoded only once its type is asked for. A binary list can name
// one object many times, so decoding the whole tree could take for ever.
type lazyValue struct{ decode func(any) error }

func (v *lazyValue) UnmarshalPlist(decode func(any) error) error {
	v.decode = decode
	return nil
}

func decodePlist[Value any](data []byte) (root map[string]Value, err error) {
	// The library panics on some corrupt binary lists.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is corrupt: %v", cause)
		}
	}()
	if !bytes.HasPrefix(data, []byte("bplist")) {
		if data, err = plistXML(data); err != nil {
			return nil, err
		}
	}
	var document lazyValue
	if _, err := plist.Unmarshal(data, &document); err != nil {
		return nil, err
	}
	if document.decode == nil || document.decode(&root) != nil {
		return nil, errors.New("its top level must be a <dict>")
	}
	return root, nil
}

// plistXML returns well-formed XML in UTF-8. The library would take anything else
// for an OpenStep list, and report that syntax's errors.
func plistXML(data []byte) ([]byte, error) {
	text := decodeText(data)
	if !bytes.Contains(text, []byte("<plist")) {
		return nil, errors.New("it has no <plist> element")
	}
	// The declaration may name the encoding that the text no longer has.
	if bytes.HasPrefix(text, []byte("<?xml")) {
		_, text, _ = bytes.Cut(text, []byte("?>"))
	}
	for decoder := xml.NewDecoder(bytes.NewReader(text)); ; {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		if end, ok := token.(xml.EndElement); ok && end.Name.Local == "plist" {
			return text, nil
		}
	}
}

// decodeText returns UTF-8. What cannot be decoded is left for the parser to refuse.
func decodeText(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text
}

// readLimited reads at most one byte past the limit, which is enough for the caller to see that the file is too large.
func readLimited(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit+1))
}
