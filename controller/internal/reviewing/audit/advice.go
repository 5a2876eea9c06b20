package audit

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/format"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// A fix writes rules that stop a plan. Each is filtered and names one operation,
// never a wildcard, so at the end of a profile it outranks every allow.
type fix func(a adviser) []string

// An adviser is the [speller] that writes paths with the profile's own parameters.
type adviser struct {
	plan
	loaded *format.Policy
}

func (p plan) advice(loaded *format.Policy) []string {
	var rules []string
	for _, fix := range p.way.fixes {
		rules = append(rules, fix(adviser{p, loaded})...)
	}
	return rules
}

func (a adviser) deny(operation string) []string {
	return []string{"(deny " + operation + " " + write(asFiles(a.rule.Filter), a) + ")"}
}

func denyMovingFiles(a adviser) []string { return a.deny("file-write-unlink") }
func denyConnections(a adviser) []string { return a.deny("network-outbound") }

func denySymlinks(adviser) []string {
	return []string{"(deny file-write-create (vnode-type SYMLINK))"}
}

func denyLinks(a adviser) []string {
	target := &policy.Subject{Path: a.steps[0].Target, Vnode: a.goal.vnode}
	if a.way.name != "hard-link" && a.loaded.Model.Judge(policy.LinkFrom, target).Verdict == policy.Deny {
		return nil
	}
	return a.deny("file-link")
}

func denyMovingAncestors(a adviser) []string {
	filters := a.ancestors(asFiles(a.rule.Filter))
	if len(filters) == 0 && a.way.name == "rename-ancestor" {
		filters = []string{write(policy.Text{Key: policy.PathKey, Value: a.steps[1].Target}, a)}
	}
	if len(filters) == 0 {
		return nil
	}
	return []string{"(deny file-write-unlink " + strings.Join(filters, " ") + ")"}
}

// asFiles turns a filter on unix sockets into one on their files.
func asFiles(filter policy.Filter) policy.Filter {
	each := func(parts []policy.Filter) []policy.Filter {
		parts = slices.Clone(parts)
		for i, part := range parts {
			parts[i] = asFiles(part)
		}
		return parts
	}
	switch f := filter.(type) {
	case policy.All:
		return policy.All(each(f))
	case policy.Any:
		return policy.Any(each(f))
	case policy.Not:
		return policy.Not{Filter: asFiles(f.Filter)}
	case policy.UnixSocket:
		if f.Path == nil {
			return policy.VnodeIs{Vnode: policy.SocketFile}
		}
		return f.Path
	}
	return filter
}

// ancestors writes filters for the directories above what a filter matches.
func (a adviser) ancestors(filter policy.Filter) []string {
	var filters []string
	switch f := filter.(type) {
	case policy.All:
		return a.ancestors(policy.Any(f))
	case policy.Any:
		for _, part := range f {
			filters = append(filters, a.ancestors(part)...)
		}
	case policy.Text:
		if f.Key != policy.PathKey || !path.IsAbs(f.Value) || strings.Trim(f.Value, "/") == "" {
			break
		}
		filters = append(filters, "(path-ancestors "+a.path(f)+")")
		if f.Match == policy.Prefix && strings.HasSuffix(f.Value, "/") {
			filters = append(filters, write(policy.Text{Key: f.Key, Value: path.Clean(f.Value)}, a))
		}
		// What lies below goes along with the directory that the filter names.
		if f.Match != policy.Literal && a.way.name == "rename-ancestor" {
			filters = append(filters, write(f, a))
		}
	case *policy.Regex:
		if patterns := directoriesOf(f.Pattern); f.Key == policy.PathKey && len(patterns) > 0 {
			for i, pattern := range patterns {
				patterns[i] = a.regex(pattern)
			}
			filters = append(filters, "(require-all (vnode-type DIRECTORY) (regex "+strings.Join(patterns, " ")+"))")
		}
	}
	return filters
}

// directoriesOf cuts a pattern short wherever it can match a slash.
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

// parameter returns the one with the longest path that fits, unless the rule spells text out.
func (a adviser) parameter(text string, fits func(value string) bool) (expression, value string) {
	if strings.Contains(a.rule.Text, `"`+text) {
		return "", ""
	}
	for _, name := range slices.Sorted(maps.Keys(a.loaded.Params)) {
		v := a.loaded.Params[name]
		if path.IsAbs(v) && len(v) > max(len(value), 1) && fits(v) && !slices.Contains(a.loaded.ParamsUnused, name) {
			expression, value = "(param "+sbpl.Quote(name)+")", v
		}
	}
	return expression, value
}

func (a adviser) path(text policy.Text) string {
	param, value := a.parameter(text.Value, func(value string) bool { return value != "/" && policy.Within(text.Value, value) })
	switch value {
	case "":
		return sbpl.Quote(text.Value)
	case text.Value:
		return param
	}
	return "(string-append " + param + " " + sbpl.Quote(text.Value[len(value):]) + ")"
}

func (a adviser) regex(pattern string) string {
	start := func(value string) string { return "^" + sbpl.RegexQuote(value) }
	param, value := a.parameter(pattern, func(value string) bool { return strings.HasPrefix(pattern, start(value)) })
	if value == "" {
		return sbpl.Quote(pattern)
	}
	return `(string-append "^" (regex-quote ` + param + ") " + sbpl.Quote(pattern[len(start(value)):]) + ")"
}
