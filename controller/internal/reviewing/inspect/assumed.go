package inspect

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// assumptions names the values that a comparison neither varies nor was given. The document is as
// written, and p is what it compiles to on this machine.
func assumptions(document format.Document, p *format.Policy, given map[string]string) (assumed []string) {
	texts := slices.Collect(maps.Values(document.Params))
	if document.Pledge != nil {
		for _, unveil := range document.Pledge.Unveil {
			texts = append(texts, unveil.Name)
			if !path.IsAbs(p.Environment.Expand(unveil.Name)) {
				assumed = append(assumed, fmt.Sprintf("the current directory is %q", p.Environment.Dir))
			}
		}
	}
	for name, value := range p.Environment.Variables() {
		_, isGiven := given[name]
		isVaried := name == "HOME" && (p.Format.Name == format.SBPL || p.Settings != nil && document.Params[name] == "")
		isUsed := p.Params[name] == value || slices.ContainsFunc(texts, func(text string) bool { return strings.Contains(text, "${"+name+"}") })
		if isUsed && !isGiven && !isVaried {
			assumed = append(assumed, fmt.Sprintf("${%s} is %q", name, value))
		}
	}
	return assumed
}
