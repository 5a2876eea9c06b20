package confine

import (
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
)

// hostRemedy is empty unless a host list made the denial.
func hostRemedy(event broker.Event) string {
	if _, isEntry := event.Rule.HostPattern(); isEntry {
		return "remove that entry, as a deny beats any --allow-host"
	}
	if _, isUnlisted := event.Rule.Filter.(policy.Elsewhere); !isUnlisted {
		return ""
	}
	var patterns load.HostPatterns
	if socket := event.Subject.Socket; socket != nil {
		patterns = socket.HostPatterns()
	}
	value := patterns.String()
	switch {
	case value == "":
		return "run it without a host list"
	case strings.Contains(value, "["): // A shell would take it for a glob.
		value = "'" + value + "'"
	}
	return "add --allow-host " + value
}
