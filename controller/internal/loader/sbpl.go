package loader

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/spelling"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func compileSBPL(p *Policy, written *runnerv1.Policy, options Options) error {
	sources := envelope.Map(written.Sources, func(source *runnerv1.Source) sbpl.Source {
		return sbpl.Source{Name: source.Name, Text: source.Text}
	})
	profile, err := sbpl.Compile(sources, sbplOptions(p, options))
	if fault, ok := errors.AsType[*sbpl.Error](err); ok {
		p.Imports, p.ParamsMissing = envelope.Map(fault.Imports, hashed), fault.ParamsMissing
		p.Findings = []Finding{diagnosed(*fault.Diagnostic)}
		return failure(fault.Code, err)
	} else if err != nil {
		return err
	}
	p.Model, p.Language, p.Imports = profile.Policy, seatbelt{}, envelope.Map(profile.Imports, hashed)
	p.Params, p.ParamsUnused, p.ParamsOptional = profile.Params, profile.ParamsUnused, profile.ParamsOptional
	p.profile, p.Findings = profile, envelope.Map(profile.Warnings, diagnosed)
	return nil
}

func sbplOptions(p *Policy, options Options) sbpl.Options {
	find := host.Importer(options.ImportPaths)
	o := sbpl.Options{
		Params:       p.Params,
		Fallbacks:    host.FallbacksOn(p.OS),
		OS:           p.OS,
		Entitlements: map[string]sbpl.Entitlement{},
		Import: func(from, name string) (string, []byte, error) {
			file, text, err := find(from, name)
			if errors.Is(err, fs.ErrNotExist) && p.OS == host.OS() {
				return host.SystemImporter()(from, name)
			}
			return file, text, err
		},
	}
	if p.variables != nil {
		o.Implicit = map[string]string{"WORK": p.variables["WORK"]}
	}
	for name, held := range options.Entitlements {
		o.Entitlements[name] = sbpl.Entitlement(held)
	}
	return o
}

func hashed(i sbpl.Import) Import {
	return Import{Name: i.Name, From: i.From, File: i.File, SHA256: fmt.Sprintf("%x", sha256.Sum256(i.Text)), StandIn: i.StandIn}
}

// seatbelt is the [Language] of profiles.
type seatbelt struct{}

func (seatbelt) Query(operation, kind, target string) (Query, error) {
	op, known := sbpl.Operation(operation)
	if !known {
		hint := "operations are named as in a profile, such as file-read-data or network-outbound"
		if near := spelling.Nearest(operation, sbpl.Operations()); near != "" {
			hint = "did you mean " + near + "?"
		}
		return Query{}, fmt.Errorf("unknown operation %q\nhint: %s", operation, hint)
	}
	subject, kind, err := policy.ParseSubject(op, kind, target)
	return Query{Operation: op, Kind: kind, Subject: subject, OnLink: op == "file-write-unlink"}, err
}
