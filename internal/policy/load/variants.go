package load

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy/format"
)

// A Variant is one of the policies that a program may get from a file.
type Variant struct {
	// Cell names a cell of a specimen's matrix. It is empty for the policy outside any.
	Cell   string
	Policy *format.Policy
}

// Variants is [Files] for the policy outside any cell, as "exec -f" takes it, and then in each.
// The first is left out if it lacks parameters that cells supply, and so is one that repeats another.
func Variants(paths []string, env format.Environment) (variants []Variant, err error) {
	files, err := readFiles(paths)
	if err != nil {
		return nil, err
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
	if p, err := Compile(written, env); err == nil {
		variants = append(variants, Variant{Policy: p})
	} else if len(cells) == 0 || p == nil || len(p.ParamsMissing) == 0 {
		return nil, err
	}
	for _, cell := range cells {
		p, err := Compile(cell.Apply(written), env)
		if err != nil {
			return nil, fmt.Errorf("in the cell %s: %w", diag.Quote(cell.Name), err)
		}
		if !slices.ContainsFunc(variants, func(v Variant) bool { return reflect.DeepEqual(v.Policy.Document, p.Document) }) {
			variants = append(variants, Variant{cell.Name, p})
		}
	}
	return variants, nil
}
