package policy

// A diagram holds functions of yes-or-no variables as a reduced, ordered binary decision
// diagram. Equal functions have the same number, however they were written.
type diagram struct {
	forks   []fork
	numbers map[fork]function
	choices map[[3]function]function
	// budget pays for each new choice. Once it is spent, the answers are wrong.
	budget *Budget
}

// A function is an index into a diagram's forks.
type function int32

const (
	alwaysNo function = iota
	alwaysYes
)

// A fork is ifYes where its variable holds, and ifNo elsewhere. Both test only later variables.
type fork struct {
	variable    int32
	ifYes, ifNo function
}

func newDiagram(budget *Budget) *diagram {
	constant := fork{variable: 1<<31 - 1}
	return &diagram{forks: []fork{constant, constant}, numbers: map[fork]function{}, choices: map[[3]function]function{}, budget: budget}
}

func (d *diagram) number(f fork) function {
	if f.ifYes == f.ifNo {
		return f.ifYes
	}
	n, known := d.numbers[f]
	if !known {
		n = function(len(d.forks))
		d.numbers[f], d.forks = n, append(d.forks, f)
	}
	return n
}

func (d *diagram) variable(v int32) function { return d.number(fork{v, alwaysYes, alwaysNo}) }

// choose returns "if test then ifYes else ifNo".
func (d *diagram) choose(test, ifYes, ifNo function) function {
	switch {
	case test == alwaysYes || ifYes == ifNo:
		return ifYes
	case test == alwaysNo:
		return ifNo
	}
	key := [3]function{test, ifYes, ifNo}
	result, known := d.choices[key]
	if !known && d.budget.spend(1) {
		first := min(d.forks[test].variable, d.forks[ifYes].variable, d.forks[ifNo].variable)
		side := func(holds bool) function {
			return d.choose(d.assume(test, first, holds), d.assume(ifYes, first, holds), d.assume(ifNo, first, holds))
		}
		result = d.number(fork{first, side(true), side(false)})
		d.choices[key] = result
	}
	return result
}

// assume returns what is left of a function once one variable is known.
func (d *diagram) assume(f function, variable int32, holds bool) function {
	top := d.forks[f]
	switch {
	case top.variable > variable:
		return f
	case top.variable == variable && holds:
		return top.ifYes
	case top.variable == variable:
		return top.ifNo
	}
	// No function is negative, so this key is not one of choose's.
	key := [3]function{f, function(variable), -1}
	if holds {
		key[2] = -2
	}
	result, known := d.choices[key]
	if !known && d.budget.spend(1) {
		result = d.number(fork{top.variable, d.assume(top.ifYes, variable, holds), d.assume(top.ifNo, variable, holds)})
		d.choices[key] = result
	}
	return result
}

// variables returns those on which any of the functions depends.
func (d *diagram) variables(functions []function) map[int32]bool {
	found, seen := map[int32]bool{}, map[function]bool{alwaysNo: true, alwaysYes: true}
	var visit func(function)
	visit = func(f function) {
		if !seen[f] {
			seen[f], found[d.forks[f].variable] = true, true
			visit(d.forks[f].ifYes)
			visit(d.forks[f].ifNo)
		}
	}
	for _, f := range functions {
		visit(f)
	}
	return found
}
