package specimens

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policywire"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

const noReceipt = "capture_compiled_profile is ignored: Sandwitness gives no receipt of the compiled profile, and policy_sha256 is a hash of the source"

func readSpecimen(d *document.Decoder, root *document.Node) *Specimen {
	if root.Kind != document.Mapping {
		d.Mismatch(root, "a specimen", "a mapping", "a specimen is JSON or YAML that names its profile, such as policy: {file: profile.sb}")
	}
	load.CheckSpecimenKeys(d, root)
	if root.Get("policy").Unset() && root.Get("actors").Unset() {
		d.Fail(root.Position, "the specimen has no policy", "add one, such as policy: {file: profile.sb}")
	}
	if d.Failed() {
		return nil
	}
	s := &Specimen{
		ID:          cmp.Or(d.Optional(root, "specimen_id"), defaultID(d.Name)),
		RunKind:     d.Optional(root, "run_kind"),
		Description: d.Optional(root, "description"),
		Path:        d.Name,
		Actors:      readActors(d, root),
		Policy:      readPolicy(d, root.Get("policy")),
		Runner:      withOlderSpellings(d, root, readRunner(d, root.Get("runner"))),
		Fixtures:    readFixtures(d, root.Get("fixtures")),
		Matrix:      readMatrix(d, root.Get("matrix")),
	}
	if slices.ContainsFunc(load.Sections(root), func(section *document.Node) bool { return load.AsksForReceipt(d, section) }) {
		s.Warnings = []string{noReceipt}
	}
	s.Ports = readInstrumentation(d, root.Get("instrumentation"), namesOf(s.Matrix))
	s.Steps, s.Phases = readPlan(d, root, s)
	return s
}

func readPolicy(d *document.Decoder, n *document.Node) *runnerv1.Policy {
	if n.Unset() {
		return nil
	}
	return policywire.Encode(load.Section(d, n))
}

func defaultID(name string) string {
	base := filepath.Base(name)
	return cmp.Or(strings.TrimSuffix(base, filepath.Ext(base)), base)
}

func readRunner(d *document.Decoder, n *document.Node) Runner {
	if n.Unset() {
		return Runner{}
	}
	if n.Kind == document.String {
		switch n.Text {
		case "standard", "debuggable", "pledge", "byoxpc", "machme":
			return Runner{Mode: n.Text}
		default:
			return Runner{ID: n.Text}
		}
	}
	d.Object(n, "runner", "mode", "id", "service", "required_entitlements")
	return Runner{
		Mode:                 d.Optional(n, "mode"),
		ID:                   d.Optional(n, "id"),
		Service:              d.Optional(n, "service"),
		RequiredEntitlements: d.Texts(n.Get("required_entitlements"), "required_entitlements"),
	}
}

// withOlderSpellings fills what "runner" leaves out from PolicyWitness's older top-level keys.
func withOlderSpellings(d *document.Decoder, root *document.Node, r Runner) Runner {
	r.Mode = cmp.Or(r.Mode, d.Optional(root, "runner_mode"))
	r.ID = cmp.Or(r.ID, d.Optional(root, "runner_id"))
	r.Service = cmp.Or(r.Service, d.Optional(root, "runner_service"))
	if older := d.Texts(root.Get("required_entitlements"), "required_entitlements"); root.Get("runner").Get("required_entitlements").Unset() {
		r.RequiredEntitlements = older
	}
	return r
}
