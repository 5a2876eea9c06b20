package signing

import (
	"encoding/json"
	"errors"
	"strings"

	"howett.net/plist"
)

const maxValueDepth = 16

// A valueReader decodes values for as long as it has room, in bytes.
type valueReader struct{ room int }

func (r *valueReader) entitlement(lazy lazyValue) (Entitlement, error) {
	value, err := r.value(lazy, 0)
	if err != nil {
		return Entitlement{}, err
	}
	var e Entitlement
	switch value := value.(type) {
	case bool:
		return Entitlement{Flag: value}, nil
	case string:
		e.Values = []string{value}
	case []any:
		for _, item := range value {
			if text, ok := item.(string); ok {
				e.Values = append(e.Values, text)
			}
		}
		if len(value) > 0 && len(e.Values) == len(value) {
			return e, nil
		}
		e.Values = nil
	}
	whole, err := json.Marshal(value)
	e.JSON = string(whole)
	return e, err
}

func (r *valueReader) value(lazy lazyValue, depth int) (_ any, err error) {
	var (
		flag       bool
		number     int64
		text       string
		array      []lazyValue
		dictionary map[string]lazyValue
	)
	if r.room -= 8; r.room < 0 || depth > maxValueDepth {
		return nil, errors.New("is too large, or nested too deeply")
	}
	switch {
	case lazy.decode == nil:
	case lazy.decode(&flag) == nil:
		return flag, nil
	case lazy.decode(&text) == nil:
		r.room -= len(text)
		return text, nil
	case lazy.decode(&number) == nil:
		return number, nil
	case lazy.decode(&array) == nil:
		items := make([]any, len(array))
		for i := 0; i < len(array) && err == nil; i++ {
			items[i], err = r.value(array[i], depth+1)
		}
		return items, err
	case lazy.decode(&dictionary) == nil:
		entries := map[string]any{}
		for key, member := range dictionary {
			r.room -= len(key)
			if entries[key], err = r.value(member, depth+1); err != nil {
				return nil, err
			}
		}
		return entries, nil
	}
	return nil, errors.New("holds something other than a boolean, an integer, a string, an array or a dictionary")
}

// PropertyList returns the XML that [ParseEntitlements] reads back.
func (all Entitlements) PropertyList() ([]byte, error) {
	values := map[string]any{}
	for name, e := range all {
		var value any = e.Flag
		if e.JSON != "" {
			decoder := json.NewDecoder(strings.NewReader(e.JSON))
			decoder.UseNumber()
			if err := decoder.Decode(&value); err != nil {
				return nil, err
			}
		} else if len(e.Values) > 0 {
			value = e.Values
		}
		values[name] = withIntegers(value)
	}
	return plist.Marshal(values, plist.XMLFormat)
}

// withIntegers replaces each json.Number, which would be written as a string.
func withIntegers(value any) any {
	switch value := value.(type) {
	case json.Number:
		if number, err := value.Int64(); err == nil {
			return number
		}
	case []any:
		for i := range value {
			value[i] = withIntegers(value[i])
		}
	case map[string]any:
		for key := range value {
			value[key] = withIntegers(value[key])
		}
	}
	return value
}
