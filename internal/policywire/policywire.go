// Package policywire converts a policy's document to and from the runner protocol. It
// stands apart so that sandwitness-exec can load policies without linking gRPC.
package policywire

import (
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Encode returns the protocol's form of a document.
func Encode(d format.Document) *runnerv1.Policy {
	p := &runnerv1.Policy{Format: d.Format, Params: d.Params, OptionsJson: d.Options, Launcher: d.Launcher}
	for _, source := range d.Sources {
		p.Sources = append(p.Sources, &runnerv1.Source{Name: source.Name, Text: source.Text})
	}
	for _, i := range d.Imports {
		p.Imports = append(p.Imports, &runnerv1.Import{From: i.From, Name: i.Name, Source: &runnerv1.Source{Name: i.File, Text: i.Text}})
	}
	if spec := d.Pledge; spec != nil {
		p.Pledge = &runnerv1.Pledge{Promises: spec.Promises, Execpromises: spec.ExecPromises, File: spec.File, Line: int32(spec.Line)}
		for _, u := range spec.Unveil {
			p.Pledge.Unveil = append(p.Pledge.Unveil, &runnerv1.Unveil{Path: u.Name, Permissions: u.Letters, Line: int32(u.Line)})
		}
	}
	return p
}

// Decode is the reverse. The protocol does not say whether variables are still to be substituted.
func Decode(p *runnerv1.Policy) format.Document {
	d := format.Document{Format: p.GetFormat(), Params: p.GetParams(), Options: p.GetOptionsJson(), Launcher: p.GetLauncher()}
	for _, source := range p.GetSources() {
		d.Sources = append(d.Sources, sbpl.Source{Name: source.GetName(), Text: source.GetText()})
	}
	for _, i := range p.GetImports() {
		d.Imports = append(d.Imports, sbpl.Import{From: i.GetFrom(), Name: i.GetName(), File: i.GetSource().GetName(), Text: i.GetSource().GetText()})
	}
	if written := p.GetPledge(); written != nil {
		d.Pledge = &pledge.Spec{Promises: written.Promises, ExecPromises: written.Execpromises, File: written.File, Line: int(written.Line)}
		for _, u := range written.Unveil {
			d.Pledge.Unveil = append(d.Pledge.Unveil, pledge.Path{Name: u.GetPath(), Letters: u.GetPermissions(), Line: int(u.GetLine())})
		}
	}
	return d
}

// Entitlements converts those of a request.
func Entitlements(held []*runnerv1.Entitlement) map[string]sbpl.Entitlement {
	entitlements := map[string]sbpl.Entitlement{}
	for _, e := range held {
		entitlements[e.GetName()] = sbpl.Entitlement{Flag: e.GetFlag(), Values: e.GetValues(), JSON: e.GetJson()}
	}
	return entitlements
}
