package load

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// A Variant is one of the policies that a program may get from a file.
type Variant struct {
	// Cell names a cell of a specimen's matrix. It is empty for the policy outside any.
	Cell   string
	Policy *format.Policy
	// Err is what [Compile] gave beside the policy, which is nil if its format has no model.
	Err error
}

// Fault is Err, with the cell that it comes from.
func (v Variant) Fault() error {
	if v.Err == nil || v.Cell == "" {
		return v.Err
	}
	return fmt.Errorf("in the cell %s: %w", diag.Quote(v.Cell), v.Err)
}

// Variants is [AllVariants], but fails unless each compiles.
func Variants(paths []string, env format.Environment) ([]Variant, error) {
	variants, err := AllVariants(paths, env)
	for _, v := range variants {
		if v.Err != nil {
			return nil, v.Fault()
		}
	}
	return variants, err
}

// AllVariants is [Files] for the policy outside any cell, as "exec -f" takes it, and then in each.
// The first is left out if it lacks parameters that cells supply, and so is one that repeats another.
func AllVariants(paths []string, env format.Environment) (variants []Variant, err error) {
	files, err := readFiles(paths)
	if err != nil {
		return nil, err
	}
	if len(files) == 1 && env.Format == "" {
		if cells, err := ActorCells(host.Disk{}, files[0]); err != nil {
			return nil, err
		} else if len(cells) > 0 {
			return actorVariants(paths, cells, env), nil
		}
	}
	written, err := ParseAs(env.Format, files...)
	if err != nil {
		return nil, err
	}
	written.Files = paths
	var cells []Cell
	if len(files) == 1 && written.HasVariables {
		if cells, err = Matrix(files[0]); err != nil {
			return nil, err
		}
	}
	if p, err := Compile(written, env); err == nil || len(cells) == 0 || p == nil || len(p.ParamsMissing) == 0 {
		variants = append(variants, Variant{Policy: p, Err: err})
	}
	return withCells(variants, written, cells, env), nil
}

// actorVariants leaves out the actors that have no sandbox, and a policy that lacks parameters which
// the matrix supplies. If no actor has a sandbox, there is one variant, which says so.
func actorVariants(paths []string, cells []Cell, env format.Environment) []Variant {
	cells = slices.DeleteFunc(cells, func(c Cell) bool { return c.Policy == nil || c.NeedsMatrix(env) })
	if len(cells) == 0 {
		return []Variant{{Err: diag.Errorf(diag.BadRequest, diag.Position{File: paths[0]}, "no actor has a policy")}}
	}
	return withCells(nil, format.Document{Files: paths}, cells, env)
}

// withCells adds the policy as it is in each cell, unless that repeats a variant.
func withCells(variants []Variant, written format.Document, cells []Cell, env format.Environment) []Variant {
	for _, cell := range cells {
		p, err := Compile(cell.Apply(written, env))
		if p == nil || !slices.ContainsFunc(variants, func(v Variant) bool { return v.Policy != nil && sameInputs(v.Policy, p) }) {
			variants = append(variants, Variant{cell.Name, p, err})
		}
	}
	return variants
}

func sameInputs(a, b *format.Policy) bool {
	return reflect.DeepEqual(a.Document, b.Document) && a.Environment.OS == b.Environment.OS &&
		maps.EqualFunc(a.Environment.Entitlements, b.Environment.Entitlements, func(a, b sbpl.Entitlement) bool { return reflect.DeepEqual(a, b) })
}
