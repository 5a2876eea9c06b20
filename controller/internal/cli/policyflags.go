package cli

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/pflag"
)

// policyFlags are the flags of every command that takes a policy.
type policyFlags struct {
	defines     []string
	importPaths []string
}

func (p *policyFlags) register(flags *pflag.FlagSet) {
	flags.StringArrayVarP(&p.defines, "define", "D", nil, "set the policy parameter `KEY=VALUE`")
	flags.StringArrayVar(&p.importPaths, "import-path", nil, "also look for imports in `DIR`")
}

func (p *policyFlags) params() (map[string]string, error) {
	params := make(map[string]string, len(p.defines))
	for _, define := range p.defines {
		key, value, found := strings.Cut(define, "=")
		if !found || key == "" {
			return nil, fmt.Errorf("-D %q is not KEY=VALUE", define)
		}
		if !utf8.ValidString(define) {
			return nil, fmt.Errorf("-D %q is not UTF-8", define)
		}
		params[key] = value
	}
	return params, nil
}
