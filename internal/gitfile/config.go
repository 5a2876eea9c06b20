package gitfile

import (
	"errors"
	"fmt"
	"strings"
)

// A Setting is one assignment in a config file.
type Setting struct {
	// Name is in lower case, with a star for any subsection: "core.bare", "remote.*.url".
	Name       string
	Subsection string
	// Value is "true" for a key that stands alone.
	Value string
}

// NewSetting takes a key as "git config" does, such as "remote.origin.url".
func NewSetting(key, value string) Setting {
	first, last := strings.Index(key, "."), strings.LastIndex(key, ".")
	if first == last {
		return Setting{Name: strings.ToLower(key), Value: value}
	}
	return Setting{Name: strings.ToLower(key[:first] + ".*" + key[last:]), Subsection: key[first+1 : last], Value: value}
}

// Key is the inverse of [NewSetting].
func (s Setting) Key() string { return strings.Replace(s.Name, "*", s.Subsection, 1) }

const blanks = " \t\r"

// ParseConfig follows git's config.c, and does not follow includes. With an error it returns
// the settings that came before.
func ParseConfig(text []byte) (settings []Setting, err error) {
	whole := strings.ReplaceAll(strings.TrimPrefix(string(text), "\ufeff"), "\r\n", "\n")
	if strings.Contains(whole, "\x00") {
		return nil, errors.New("it holds a NUL byte")
	}
	section := ""
	for rest := whole; ; {
		if rest = strings.TrimLeft(rest, blanks+"\n"); rest == "" {
			return settings, nil
		}
		start, ok := len(whole)-len(rest), true
		switch rest[0] {
		case '#', ';':
			_, rest, _ = strings.Cut(rest, "\n")
		case '[':
			section, rest, ok = cutSection(rest[1:])
		default:
			var key, value string
			if key, value, rest, ok = cutAssignment(rest); ok {
				settings = append(settings, NewSetting(section+key, value))
			}
		}
		if !ok {
			return settings, fmt.Errorf("line %d is not in git's config syntax", 1+strings.Count(whole[:start], "\n"))
		}
	}
}

const (
	letters       = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	keyCharacters = letters + "0123456789-"
)

// cutRun splits text after its leading characters from a set.
func cutRun(text, set string) (run, rest string) {
	rest = strings.TrimLeft(text, set)
	return text[:len(text)-len(rest)], rest
}

// cutSection reads what follows "[", and returns it with a final dot.
func cutSection(text string) (section, rest string, ok bool) {
	name, rest := cutRun(text, keyCharacters+".")
	name = strings.ToLower(name) + "."
	if rest, closed := strings.CutPrefix(rest, "]"); closed {
		return name, rest, name != "."
	}
	gap, rest := cutRun(rest, blanks)
	if gap == "" || !strings.HasPrefix(rest, `"`) {
		return "", "", false
	}
	var subsection []byte
	for i := 1; i < len(rest); i++ {
		if rest[i] == '"' {
			rest, ok = strings.CutPrefix(rest[i+1:], "]")
			return name + string(subsection) + ".", rest, ok
		}
		if rest[i] == '\\' {
			i++
		}
		if i == len(rest) || rest[i] == '\n' {
			break
		}
		subsection = append(subsection, rest[i])
	}
	return "", "", false
}

func cutAssignment(text string) (key, value, rest string, ok bool) {
	key, rest = cutRun(text, keyCharacters)
	rest = strings.TrimLeft(rest, " \t")
	switch {
	case key == "" || !strings.Contains(letters, key[:1]):
		return "", "", "", false
	case rest == "" || rest[0] == '\n':
		return key, "true", rest, true
	case rest[0] != '=':
		return "", "", "", false
	}
	value, rest, ok = cutValue(rest[1:])
	return key, value, rest, ok
}

// escapes are what may follow a backslash in a value. A line break continues the value.
var escapes = map[byte]string{'\n': "", 't': "\t", 'b': "\b", 'n': "\n", '\\': `\`, '"': `"`}

func cutValue(text string) (value, rest string, ok bool) {
	var read, pendingBlanks []byte
	quoted := false
	for i := 0; i < len(text); i++ {
		c := text[i]
		switch {
		case c == '\n', !quoted && (c == '#' || c == ';'):
			return string(read), text[i:], !quoted
		case !quoted && strings.IndexByte(blanks, c) >= 0:
			if len(read) > 0 {
				pendingBlanks = append(pendingBlanks, c)
			}
			continue
		}
		read, pendingBlanks = append(read, pendingBlanks...), nil
		switch {
		case c == '"':
			quoted = !quoted
		case c != '\\':
			read = append(read, c)
		case i+1 < len(text):
			i++
			escaped, known := escapes[text[i]]
			if !known {
				return "", "", false
			}
			read = append(read, escaped...)
		}
	}
	return string(read), "", !quoted
}
