package sbpl

import (
	"maps"

	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

// A compilation is what lasts when a profile is evaluated again with a fallback.
type compilation struct {
	options   Options
	budget    scheme.Budget
	fallbacks map[string]string
	// files are the imports, each fetched once, and size the bytes of all sources.
	files map[importKey]*importedFile
	size  int
	// unreadable is the error from an import that exists and cannot be read.
	unreadable error
}

// A compiler is one evaluation of a profile.
type compiler struct {
	*compilation
	in      *scheme.Interp
	profile Profile
	rules   []*policy.Rule
	// scope is what the enclosing with- forms add to a rule.
	scope scope
	// open lists the files under evaluation, outermost first.
	open     []string
	imported int
	// failure is the first that a form met.
	failure *scheme.Error
	// lacksImport is set if an import was not found.
	lacksImport bool

	// asked holds where each parameter was first asked for.
	asked        map[string]scheme.Span
	missing      map[string]bool
	firstMissing scheme.Span
	// askedByUser leaves out the parameters that only built-in parts ask for, which "app run" supplies.
	askedByUser map[string]bool
	// mistyped is a given parameter that was meant for another.
	mistyped string
	// again is set when a fallback has been supplied, and the evaluation must start over.
	again bool

	// tested holds the entitlements that were asked about.
	tested map[string]bool

	unknowns []*unknown
	// noSlips holds the unknown names that are not near a known one.
	noSlips map[string]bool
	warned  map[warningKey]bool
}

// Compile evaluates sources in order as one program. Its error is an [*Error].
func Compile(sources []Source, options Options) (*Profile, error) {
	shared := &compilation{options: options, fallbacks: map[string]string{}, files: map[importKey]*importedFile{}}
	texts := make([]*scheme.Source, len(sources))
	for i, source := range sources {
		var failure *scheme.Error
		if texts[i], failure = shared.decode(source); failure != nil {
			return nil, &Error{Diagnostic: diagnose(failure)}
		}
	}
	for {
		c := &compiler{
			compilation: shared, asked: map[string]scheme.Span{}, askedByUser: map[string]bool{}, missing: map[string]bool{},
			noSlips: map[string]bool{}, warned: map[warningKey]bool{}, tested: map[string]bool{},
		}
		c.profile.Texts = map[string]string{}
		c.in = scheme.New(c, &shared.budget)
		c.in.MayCatch = c.mayCatch
		if options.Trial != nil {
			c.in.Watch = options.Trial.watch
		}
		failure := c.in.Try(func() { c.program(texts) })
		if c.failure != nil && c.unreadable == nil {
			failure = c.failure
		}
		c.reportTrial(failure)
		switch {
		case c.again:
		case failure != nil || len(c.missing) > 0:
			return nil, c.refusal(failure)
		default:
			c.profile.Entitlements = slices.Sorted(maps.Keys(c.tested))
			return c.finish(), nil
		}
	}
}

func (c *compiler) program(sources []*scheme.Source) {
	for _, source := range sources {
		c.load(source)
	}
	if c.failure != nil {
		return
	}
	c.in.CallIfUsed(finalizer)
	for _, name := range c.unknowns {
		if !name.accepted {
			panic(c.unbound(name))
		}
	}
	if c.profile.Version == 0 {
		var start scheme.Span
		if len(sources) > 0 {
			start.Source = sources[0]
		}
		panic(noVersion(start))
	}
	c.checkUnusedParams()
}

func (c *compiler) load(source *scheme.Source) {
	refuseWrapped(source)
	c.profile.Texts[source.Name] = source.Text
	c.open = append(c.open, source.Name)
	defer func() { c.open = c.open[:len(c.open)-1] }()
	for _, form := range c.in.Read(source) {
		failure := c.in.Try(func() { c.discard(c.in.Eval(form)) })
		if failure == nil {
			continue
		}
		// The profile is refused whatever else happens. The evaluation goes on only to find its other
		// parameters and imports, which libsandbox needs if the fault is only ours.
		if failure.Limit || c.again || c.unreadable != nil || c.options.Trial != nil && len(c.missing) == 0 {
			panic(failure)
		}
		if c.failure == nil && len(c.missing) == 0 {
			c.failure = failure
		}
		c.in.Step(1000) // what a panic costs
	}
}

// discard checks the value of a form that was evaluated for its effect.
func (c *compiler) discard(value scheme.Value) {
	if name, ok := value.(*unknown); ok {
		panic(c.unbound(name))
	}
}

func (c *compiler) finish() *Profile {
	profile := c.profile
	profile.Policy = Model(c.rules, c.options.OS)
	c.reportParams(&profile)
	return &profile
}

// Lookup implements [scheme.Host].
func (c *compiler) Lookup(name string) scheme.Value {
	if op, ok := Operation(name); ok {
		return op
	}
	if p, ok := findProcedure(name); ok {
		return c.bind(p)
	}
	if i := slices.IndexFunc(modifierKinds, func(k modifierKind) bool { return k.name == name }); i >= 0 {
		return &modifierKinds[i]
	}
	if k, ok := findConstant(name); ok {
		return k
	}
	if name == onLinux && c.options.OS == "linux" {
		return true
	}
	return c.variable(name)
}
