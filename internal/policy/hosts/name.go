package hosts

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"golang.org/x/net/idna"
)

// The limits of RFC 1035.
const (
	longestName  = 253
	longestLabel = 63
)

// Normalize returns the one spelling of a host name that patterns are compared with: in lower
// case, without a final dot, and with international labels in their xn-- form. It refuses
// what is no name, and that includes every spelling of an address.
func Normalize(name string) (string, error) {
	normal, err := normalize(name)
	if err != nil {
		return "", fmt.Errorf("%q is not a host name: %w", name, err)
	}
	return normal, nil
}

func normalize(name string) (string, error) {
	if len(name) > utf8.UTFMax*longestName {
		return "", fmt.Errorf("it is longer than %d characters", longestName)
	}
	name, err := toASCII(name)
	if err != nil {
		return "", err
	}
	name = strings.ToLower(strings.TrimSuffix(name, "."))
	switch {
	case name == "":
		return "", errors.New("it is empty")
	case len(name) > longestName:
		return "", fmt.Errorf("it is longer than %d characters", longestName)
	}
	for label := range strings.SplitSeq(name, ".") {
		if err := checkLabel(label); err != nil {
			return "", err
		}
	}
	if isNumber(name[strings.LastIndexByte(name, '.')+1:]) {
		return "", errors.New("it ends in a number, so programs take it for an address; write an address as four decimal numbers, such as 192.0.2.1")
	}
	return name, nil
}

// toASCII maps a name as browsers do. A name in ASCII is left alone, as a resolver gets it unchanged.
func toASCII(name string) (string, error) {
	if !strings.ContainsFunc(name, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return name, nil
	}
	if !utf8.ValidString(name) {
		return "", errors.New("it is not valid UTF-8")
	}
	profile := idna.New(idna.MapForLookup(), idna.BidiRule(), idna.StrictDomainName(false), idna.CheckHyphens(false))
	ascii, err := profile.ToASCII(name)
	if err != nil {
		return "", errors.New("it is not a valid international name")
	}
	return ascii, nil
}

func checkLabel(label string) error {
	switch {
	case label == "":
		return errors.New("it starts with a dot or has two in a row")
	case len(label) > longestLabel:
		return fmt.Errorf("a part of it is longer than %d characters", longestLabel)
	}
	for _, c := range label {
		if (c < 'a' || c > 'z') && (c < '0' || c > '9') && c != '-' && c != '_' {
			return fmt.Errorf("it contains %q", c)
		}
	}
	return nil
}

// isNumber reports whether inet_aton(3) or a browser reads a label as part of an address, as in 0x7f.1.
func isNumber(label string) bool {
	if digits, isHex := strings.CutPrefix(label, "0x"); isHex {
		return strings.Trim(digits, "0123456789abcdef") == ""
	}
	return strings.Trim(label, "0123456789") == ""
}
