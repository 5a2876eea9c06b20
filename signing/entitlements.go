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

// An Entitlement is a boolean, or a list of strings. A single string is a list of one.
type Entitlement struct {
	Flag   bool     `json:"flag"`
	Values []string `json:"values,omitempty"`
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
// dictionary of booleans, strings and arrays of strings.
func ParseEntitlements(data []byte) (Entitlements, error) {
	if len(data) > maxEntitlementBytes {
		return nil, fmt.Errorf("the entitlements exceed the limit of %d KiB", maxEntitlementBytes>>10)
	}
	root, err := decodePlist[lazyValue](data)
	if err != nil {
		return nil, fmt.Errorf("not an XML or binary property list: %w", err)
	}
	entitlements := make(Entitlements, len(root))
	for _, name := range slices.Sorted(maps.Keys(root)) {
		if entitlements[name], err = decodeEntitlement(root[name]); err != nil {
			return nil, fmt.Errorf("entitlement %q is not a boolean, a string or an array of strings", name)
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

func decodeEntitlement(value lazyValue) (Entitlement, error) {
	var flag bool
	var single string
	var list []string
	switch {
	case value.decode == nil:
		return Entitlement{}, errors.New("no value")
	case value.decode(&flag) == nil:
		return Entitlement{Flag: flag}, nil
	case value.decode(&single) == nil:
		return Entitlement{Values: []string{single}}, nil
	}
	err := value.decode(&list)
	return Entitlement{Values: list}, err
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
