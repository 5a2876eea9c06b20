package plugincheck

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/format"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// knownPolicies are for the formats that are not opaque to the controller.
var knownPolicies = []struct{ format, allow, deny string }{
	{
		format: "sbpl",
		allow:  `source: (version 1) (allow default)`,
		deny:   `source: (version 1) (allow default) (deny file-write* (subpath (string-append (param "WORK") "/guarded")))`,
	},
	{format: "pledge", allow: `format: pledge`, deny: `{format: pledge, promises: stdio rpath}`},
}

func (s *suite) choosePolicies(options Options) (err error) {
	formats := s.runner.Self.GetFormats()
	var allow, deny string
	for _, known := range knownPolicies {
		if allow == "" && slices.Contains(formats, known.format) {
			allow, deny = known.allow, known.deny
		}
	}
	if s.allow, err = readPolicy(options.Allow, allow, formats); err != nil {
		return err
	}
	// A runner with no format at all is for the description check to report.
	if s.allow == nil && len(formats) > 0 {
		return fmt.Errorf("the suite cannot write a policy of format %s\nhint: give one that allows everything with --allow FILE", strings.Join(formats, " or "))
	}
	s.deny, err = readPolicy(options.Deny, deny, formats)
	return err
}

// readPolicy returns nil when there is neither a path nor a fallback.
func readPolicy(path, fallback string, formats []string) (policy *runnerv1.Policy, err error) {
	data := []byte(fallback)
	if path != "" {
		if data, err = os.ReadFile(path); err != nil {
			return nil, fmt.Errorf("cannot read the policy: %w", err)
		}
	} else if fallback == "" {
		return nil, nil
	}
	if policy, err = specimens.ParsePolicy(path, data, filepath.Dir(path)); err != nil {
		return nil, err
	}
	if !slices.Contains(formats, policy.GetFormat()) && policy.GetFormat() != format.None {
		return nil, fmt.Errorf("%s has the format %q, and the runner reads %q", path, policy.GetFormat(), formats)
	}
	return policy, nil
}
