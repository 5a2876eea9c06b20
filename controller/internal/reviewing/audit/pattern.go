package audit

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

// directoriesOf returns patterns for the directories above what a pattern matches,
// by cutting it short wherever it can match a slash.
func directoriesOf(pattern string) []string {
	var patterns []string
	for _, branch := range branches(pattern) {
		cut := func(end int, tail string) {
			head := slices.Clone(branch[:end])
			for len(head) > 0 && (head[len(head)-1] == "(" || head[len(head)-1] == "|") {
				head = head[:len(head)-1]
			}
			depth := 0
			for _, token := range head {
				depth += nesting(token)
			}
			text := strings.Join(head, "") + strings.Repeat(")", depth)
			if strings.Trim(text, "^.*+/()") != "" && !slices.Contains(patterns, text+tail) {
				patterns = append(patterns, text+tail)
			}
		}
		for i, token := range branch {
			repeated := i+1 < len(branch) && (branch[i+1] == "*" || branch[i+1] == "+")
			anything := token == "." || strings.HasPrefix(token, "[^") && !strings.Contains(token, "/")
			if token == "/" || token == `\/` {
				cut(i, "$")
			} else if anything && repeated {
				cut(i+2, "$")
			}
		}
		// With no $ at its end, a pattern matches below whatever it matches.
		if len(branch) > 0 && branch[len(branch)-1] != "$" {
			cut(len(branch), "")
		}
	}
	return patterns
}

// alternatives spells out the choices of a pattern: a(b|c) is a(b) or a(c). A group that repeats is
// left whole. If there are more than most, it returns that many and false.
func alternatives(pattern string, most int) (patterns []string, all bool) {
	all = true
	for _, branch := range branches(pattern) {
		heads, depth, opened := []string{""}, 0, 0
		for i, token := range branch {
			if depth == 0 {
				opened = i
			}
			if depth += nesting(token); depth > 0 {
				continue
			}
			choices := []string{strings.Join(branch[opened:i+1], "")}
			repeats := i+1 < len(branch) && (branch[i+1] == "*" || branch[i+1] == "+")
			if token == ")" && opened < i && !repeats {
				inner, whole := alternatives(strings.Join(branch[opened+1:i], ""), most)
				choices, all = envelope.Map(inner, func(choice string) string { return "(" + choice + ")" }), all && whole
			}
			var longer []string
			for _, head := range heads {
				for _, choice := range choices {
					longer = append(longer, head+choice)
				}
			}
			heads, all = longer[:min(len(longer), most)], all && len(longer) <= most
		}
		patterns = append(patterns, heads...)
	}
	return patterns[:min(len(patterns), most)], all && len(patterns) <= most
}

// branches splits a pattern at its outermost bars, and each part into tokens:
// a quoted character, a class, or any other character.
func branches(pattern string) [][]string {
	token := regexp.MustCompile(`(?s)\\.|\[\^?\]?(?:\[:\w+:\]|[^\]])*\]|.`)
	all, depth := [][]string{nil}, 0
	for _, t := range token.FindAllString(pattern, -1) {
		depth += nesting(t)
		if t == "|" && depth == 0 {
			all = append(all, nil)
		} else {
			all[len(all)-1] = append(all[len(all)-1], t)
		}
	}
	return all
}

func nesting(token string) int {
	switch token {
	case "(":
		return 1
	case ")":
		return -1
	}
	return 0
}
