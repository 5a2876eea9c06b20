package seatbelt

import (
	"fmt"
	"os"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// A Filter is the third argument of sandbox_check.
type Filter int32

// The filters that are not names.
const (
	NoFilter Filter = iota
	PathFilter
)

// No number is known to predict sysctl names, IOKit classes or addresses.
var filters = map[string]Filter{
	"none": NoFilter, "path": PathFilter, "global_name": 2, "local_name": 3,
	"appleevent_destination": 4, "right_name": 5, "preference_domain": 6,
	"kext_bundle_id": 7, "info_type": 8, "notification_name": 9, "xpc_service_name": 12,
}

// A Query is a question that sandbox_check can answer.
type Query struct {
	Operation string
	Filter    Filter
	Value     string
}

// NewQuery says why not if the answer of sandbox_check would mean nothing. A
// relative path starts at dir.
func NewQuery(operation, kind, value, dir string) (Query, error) {
	// It refuses an alias, such as process-exec.
	if canonical, known := sbpl.Operation(operation); known {
		operation = string(canonical)
	}
	_, kind, err := policy.ParseSubject(policy.Operation(operation), kind, value)
	if err != nil {
		return Query{}, err
	}
	if kind == "path" {
		if !strings.HasPrefix(value, "/") {
			value = dir + "/" + value
		}
		if _, err := os.Stat(value); err != nil {
			return Query{}, fmt.Errorf("sandbox_check denies any path that it cannot find: %w", err)
		}
	}
	if filter, known := filters[kind]; known {
		return Query{operation, filter, value}, nil
	}
	return Query{}, fmt.Errorf("sandbox_check cannot predict a filter of kind %s", kind)
}

// FirmlinkTable lists the directories that lie on the data volume.
const FirmlinkTable = "/usr/share/firmlinks"

const dataVolume = "/System/Volumes/Data"

// Firmlinked returns where a physical path lies on the data volume, or nil. Each
// line of table is a directory, a tab, and its place there.
func Firmlinked(table, physical string) *string {
	var place *string
	longest := 0
	for line := range strings.Lines(table) {
		from, to, ok := strings.Cut(strings.TrimSpace(line), "\t")
		if ok && len(from) > longest && strings.HasPrefix(physical+"/", from+"/") {
			place, longest = new(dataVolume+"/"+to+physical[len(from):]), len(from)
		}
	}
	return place
}

// DataVolumeForm is Firmlinked for /private alone, which needs no table.
func DataVolumeForm(physical string) *string { return Firmlinked("/private\tprivate", physical) }
