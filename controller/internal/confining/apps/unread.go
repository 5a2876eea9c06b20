package apps

import (
	"regexp"
	"slices"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// enforcingOS is a variable so that tests can prepare a Mac's run.
var enforcingOS = host.OS()

// model returns the policy's model. On a Mac, a profile runs even if we cannot read it. It is
// then taken to allow everything, so that every protection is added to its text.
func (c *confinement) model() *policy.Policy {
	if c.compiled.Model != nil {
		return c.compiled.Model
	}
	return sbpl.Model([]*policy.Rule{{Verdict: policy.Allow, Operation: "default"}}, enforcingOS)
}

// texts are those of the profile and of all that it imports, but for Apple's files.
func (c *confinement) texts() (texts []string) {
	sources := slices.Clone(c.compiled.Document.Sources)
	for _, imported := range c.compiled.Imports {
		if !sbpl.IsApplesFile(imported.File) {
			sources = append(sources, sbpl.Source{Name: imported.File, Text: imported.Text})
		}
	}
	for _, source := range sources {
		text, _ := sbpl.Decode(source) // What cannot be decoded does not run.
		texts = append(texts, text)
	}
	return texts
}

// checkUnread refuses what cannot be done safely by text alone, for a profile that has no model.
func (c *confinement) checkUnread(grants []grant) error {
	if len(grants) > 0 {
		return envelope.BadPolicy.Errorf("%s must keep the profile's denials, and the model cannot read them: %w\nhint: allow %s in the profile itself, or with --rule",
			grants[0].flag, c.compiled.Fault(), grants[0].path)
	}
	redefinesDeny := regexp.MustCompile(`(?i)\(\s*(define|define-macro|macro|set!)[\s(]+deny[\s()]`)
	if slices.ContainsFunc(c.texts(), redefinesDeny.MatchString) {
		return envelope.BadPolicy.Errorf("the profile redefines deny, so the rules that protect the next run may not hold, and the model cannot read it to tell: %w", c.compiled.Fault())
	}
	return nil
}
