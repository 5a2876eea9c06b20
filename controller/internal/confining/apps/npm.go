package apps

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/hosts"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
	"github.com/sandwitness/sandwitness/internal/shell"
)

// npmMarker is the line by which a profile asks for npm's registries to be allowed.
const npmMarker = "; sandwitness:allow npm-registries"

// wantsNpmRegistries looks in the profile, and in all that it imports.
func (c *confinement) wantsNpmRegistries() bool {
	for _, text := range c.texts() {
		if slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == npmMarker }) {
			return true
		}
	}
	return false
}

// rules allow the host of each registry that the user chose, on its port alone.
func (s *npmSettings) rules() (rules []syntax.Expr, err error) {
	for _, key := range slices.Sorted(maps.Keys(s.chosen)) {
		pattern, err := registryHost(s.chosen[key])
		if err != nil {
			return nil, fmt.Errorf("npm's setting %q: %w", key, err)
		}
		if isLoopback(pattern) {
			// A host list leaves loopback to the profile's other rules.
			local := syntax.Form("remote", "tcp", syntax.String(fmt.Sprintf("localhost:%d", pattern.Port)))
			rules = append(rules, syntax.Rule(policy.Allow, policy.Outbound, local))
		} else {
			rules = append(rules, syntax.Form("allow-host", syntax.String(pattern.String())))
		}
	}
	return rules, nil
}

func isLoopback(pattern hosts.Pattern) bool {
	return pattern.Name == "localhost" || pattern.Prefix.IsValid() && hosts.IsLocal(pattern.Prefix.Addr())
}

func registryHost(address string) (hosts.Pattern, error) {
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme != "http" && parsed.Scheme != "https" || strings.Contains(parsed.Host, "*") {
		return hosts.Pattern{}, errors.New("it is no http or https URL of one host")
	}
	port := parsed.Port()
	if port == "" && parsed.Scheme == "http" {
		port = "80"
	}
	return hosts.Parse(net.JoinHostPort(parsed.Hostname(), cmp.Or(port, "443")))
}

// notes give the flag for each registry that only the project names.
func (s *npmSettings) notes(o Options) (notes []string) {
	allowed := slices.Clone(o.Hosts.Allow)
	for _, address := range s.chosen {
		pattern, _ := registryHost(address) // rules has refused a bad one.
		allowed = append(allowed, pattern)
	}
	for _, key := range slices.Sorted(maps.Keys(s.project)) {
		wanted, err := registryHost(s.project[key])
		if err != nil || isLoopback(wanted) && slices.Contains(o.Ports, wanted.Port) || slices.ContainsFunc(allowed, func(p hosts.Pattern) bool {
			return (p.Port == 0 || p.Port == wanted.Port) && (p.MatchesName(wanted.Name) || p.Prefix.Contains(wanted.Prefix.Addr()))
		}) {
			continue
		}
		flag := "--allow-host " + shell.Join(wanted.String())
		if isLoopback(wanted) {
			flag = fmt.Sprint("--allow-port ", wanted.Port)
		}
		notes = append(notes, "the project's .npmrc names a registry that your own settings do not; if you trust it, add "+flag)
		allowed = append(allowed, wanted)
	}
	return notes
}

// environment repeats the registries of the user's own file, which the profile keeps shut for the tokens in it.
func (s *npmSettings) environment() (variables []string) {
	for _, key := range slices.Sorted(maps.Keys(s.repeated)) {
		variables = append(variables, "npm_config_"+key+"="+s.repeated[key])
	}
	return variables
}
