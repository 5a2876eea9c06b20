package htmlreport

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// A policy is one file's text, shown once however many runs it served.
type policy struct {
	File           string
	Rules, Decided int
	Lines          []line
	Open           bool

	source  string
	runs    []*suite.Run
	anchors map[int]string
}

type line struct {
	Number                    int
	Anchor, Class, Mark, Text string
}

// policiesOf also tells each run which policies are its own.
func policiesOf(runs []*run) []*policy {
	var policies []*policy
	index := map[[2]string]*policy{}
	for _, r := range runs {
		for _, rule := range r.Evidence().Rules {
			file := string(rule.File)
			if r.policies[file] != nil {
				continue
			}
			key := [2]string{file, string(r.Sources[file])}
			if index[key] == nil {
				index[key] = &policy{File: file, source: key[1], anchors: map[int]string{}}
				policies = append(policies, index[key])
			}
			r.policies[file] = index[key]
			index[key].runs = append(index[key].runs, r.Run)
		}
	}
	for i, p := range policies {
		p.mark(i + 1)
		p.Open = i < mostOpen
	}
	return slices.DeleteFunc(policies, func(p *policy) bool { return p.Rules == 0 })
}

func (p *policy) mark(serial int) {
	texts := map[int]string{}
	source, _ := sbpl.Decode(sbpl.Source{Text: []byte(p.source)}) // it has rules, so it was read once
	for text := range strings.Lines(source) {
		texts[len(texts)+1] = strings.ReplaceAll(strings.TrimRight(text, "\r\n"), "\t", "    ")
	}
	rulesAt := map[int][]*suite.CoveredRule{}
	for _, rule := range suite.CoverageOf(p.runs).Rules {
		if rule.File != p.File {
			continue
		}
		rulesAt[rule.Line] = append(rulesAt[rule.Line], rule)
		p.Rules++
		p.Decided += min(rule.Steps, 1)
		// A policy with no text of its own, as a pledge, is shown by its rules.
		if _, ok := texts[rule.Line]; !ok {
			texts[rule.Line] = evidence.OneLine(rule.Text)
		}
	}
	for _, number := range slices.Sorted(maps.Keys(texts)) {
		l := line{Number: number, Text: texts[number]}
		if rules := rulesAt[number]; rules != nil {
			l.Anchor = fmt.Sprintf("policy-%d-%d", serial, number)
			l.Class, l.Mark = marks(rules)
			p.anchors[number] = l.Anchor
		}
		p.Lines = append(p.Lines, l)
	}
}

// marks has a word for each of a line's rules, so that one that decided cannot
// hide one that did not.
func marks(rules []*suite.CoveredRule) (class, mark string) {
	class = "decided"
	words := make([]string, len(rules))
	for i, rule := range rules {
		words[i] = fmt.Sprintf("decided %d", rule.Steps)
		if rule.Steps == 0 {
			class, words[i] = "unused", "never decided"
		}
	}
	return class, strings.Join(words, ", ")
}
