package learn

import (
	"os"
	"path"
	"regexp"
	"strings"
	"sync"
)

// A shape is a temporary name without the part that changes from run to run. As in
// builtin:common/learned, ? is one character, # is a number, and a final / takes in all below.
type shape string

func (s shape) pattern() *regexp.Regexp {
	wildcards := strings.NewReplacer(`\?`, `\w`, "#", "[0-9a-f]+", "/", "(?s:/.*)?")
	return regexp.MustCompile("^" + wildcards.Replace(regexp.QuoteMeta(string(s))) + "$")
}

// isVague is true of a shape that has too little fixed text to tell one program's names from another's.
func (s shape) isVague() bool { return len(strings.Trim(string(s), "?#./-_")) < len("tmp") }

var nameParts = sync.OnceValue(func() (p struct{ uuid, word, number, numbered, prefix, random, mktemp, filledIn *regexp.Regexp }) {
	p.uuid = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	p.word = regexp.MustCompile(`\w+`)
	p.number = regexp.MustCompile(`^(\d+|[0-9a-f]{12,})$`)
	// A process id, a time, or the names of Go's os.CreateTemp.
	p.numbered = regexp.MustCompile(`^(?:([a-z_]+)\d{3,}|(\w*?\D)\d{7,})$`)
	p.prefix = regexp.MustCompile(`^(?:(te?mp)\w{6,}|([a-z]{3,}_)\w{8,})$`)
	p.random = regexp.MustCompile(`\d|.[A-Z]|[^aeiouy_]{5}`)
	p.mktemp = regexp.MustCompile(`^tmp(\.\w{10}|\w{8})(\.\w+)?$`)
	// A fixed beginning, then a word long enough to be random, and perhaps an extension.
	p.filledIn = regexp.MustCompile(`([.-]\w{6,}|\w_\w{8})(\.\w+)?$`)
	return p
})

// The lengths of the random part of mkstemp(3)'s names, and of Python's.
const shortestRandom, pythonsRandom = 6, 8

// mayEndInDigitsByChance is true of a word as long as the usual random ones, which may happen to be letters
// and then digits. Five digits in one of Python's length are more often a process id.
func mayEndInDigitsByChance(word string) bool {
	if len(word) == shortestRandom || len(strings.TrimPrefix(word, "cc")) == shortestRandom { // gcc's begin with "cc".
		return true
	}
	filled := word[max(0, len(word)-pythonsRandom):]
	standsAlone := word == filled || strings.HasSuffix(word, "_"+filled)
	return standsAlone && len(filled) == pythonsRandom && len(strings.TrimRight(filled, "0123456789")) > len("pid")
}

// shapeOf replaces the words of a name that may differ next time. Random letters sometimes look like
// a plain word, so with anyWord the last long word is replaced if nothing else was.
func shapeOf(name string, anyWord bool) shape {
	parts := nameParts()
	blank := func(word string) string {
		kept := ""
		if found := parts.prefix.FindStringSubmatch(word); found != nil {
			kept = found[1] + found[2]
		}
		return kept + strings.Repeat("?", len(word)-len(kept))
	}
	// Python writes a .pyc file under its own name and a number.
	if before, _, found := strings.Cut(name, ".pyc."); found {
		return shape(before + ".pyc.#")
	}
	text := parts.word.ReplaceAllStringFunc(parts.uuid.ReplaceAllString(name, "#-#-#-#-#"), func(word string) string {
		numbered := parts.numbered.FindStringSubmatch(word)
		switch {
		case parts.number.MatchString(word):
			return "#"
		case len(word) == len("tmp12345678") && strings.HasPrefix(word, "tmp"), word == name && len(word) == len("12345678"):
			return blank(word) // These are Python's, whatever they look like.
		case numbered != nil && !mayEndInDigitsByChance(word):
			return numbered[1] + numbered[2] + "#"
		case len(word) >= shortestRandom && parts.random.MatchString(word):
			return blank(word)
		}
		return word
	})
	if text != name || !anyWord {
		return shape(text)
	}
	for _, at := range parts.word.FindAllStringIndex(name, -1) {
		if at[1]-at[0] >= shortestRandom {
			text = name[:at[0]] + blank(name[at[0]:at[1]]) + name[at[1]:]
		}
	}
	return shape(text)
}

// temporaryShape returns the shape of a path that the program made, or "" if the name seems fixed.
func (p Places) temporaryShape(name string) shape {
	dir, base := path.Dir(name), path.Base(name)
	if strings.ContainsAny(base, "?#") || strings.ToValidUTF8(base, "") != base || strings.HasSuffix(base, ".lock") {
		return ""
	}
	info, err := os.Lstat(name)
	gone, isMktemps := err != nil, nameParts().mktemp.MatchString(base)
	// mkstemp(3) and its like keep what they make private.
	isPrivate := !gone && info.Mode().Perm()&0o077 == 0
	if !gone && !isPrivate && !isMktemps && !p.isTemporary(dir) {
		return ""
	}
	anyWord := isMktemps || p.isTemporary(dir) && (gone || isPrivate) || gone && (nameParts().filledIn.MatchString(base) || strings.Contains(base, "tmp"))
	if s := shapeOf(base, anyWord); string(s) != base {
		return s
	}
	return ""
}
