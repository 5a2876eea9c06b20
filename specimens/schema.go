package specimens

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policywire"
)

func readSpecimen(d *document.Decoder, root *document.Node) *Specimen {
	if root.Kind != document.Mapping {
		d.Mismatch(root, "a specimen", "a mapping", "a specimen is JSON or YAML that names its profile, such as policy: {file: profile.sb}")
	}
	load.CheckSpecimenKeys(d, root)
	if root.Get("policy").Unset() {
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
		Policy:      policywire.Encode(load.Section(d, root.Get("policy"))),
		Runner:      readRunner(d, root.Get("runner")),
		Fixtures:    readFixtures(d, root.Get("fixtures")),
		Matrix:      readMatrix(d, root.Get("matrix")),
	}
	s.Ports = readInstrumentation(d, root.Get("instrumentation"), namesOf(s.Matrix))
	s.Steps = readPlan(d, root.Get("probe_plan"), s.Matrix)
	return s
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
