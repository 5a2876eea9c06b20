package scheme

// A frame holds local variables. The nil frame is the top level, whose values
// live in the symbols themselves.
type frame struct {
	parent   *frame
	bindings []binding
	// captured is set once the frame has been charged for. Any other frame dies
	// with its call, so a long loop costs steps but no memory.
	captured bool
	// inline spares most frames a second allocation.
	inline [2]binding
}

type binding struct {
	name  *Symbol
	value Value
}

func (in *Interp) newFrame(parent *frame, size int) *frame {
	in.scratch(2 * size)
	f := &frame{parent: parent}
	f.bindings = f.inline[:0]
	if size > len(f.inline) {
		f.bindings = make([]binding, 0, size)
	}
	return f
}

func (f *frame) bind(name *Symbol, value Value) {
	name.local = true
	f.bindings = append(f.bindings, binding{name, value})
}

// capture charges for frames that now outlive their calls.
func (in *Interp) capture(env *frame) *frame {
	in.Allocate(2 * frameSize)
	for f := env; f != nil && !f.captured; f = f.parent {
		f.captured = true
		in.Allocate(frameSize + 2*slotSize*len(f.bindings))
	}
	return env
}

// slot returns where a variable is kept, or nil if it is unbound.
func (in *Interp) slot(name *Symbol, env *frame) *Value {
	searched := 0
	for f := env; f != nil && name.local; f = f.parent {
		if searched += 4 + len(f.bindings); searched > 32 {
			in.Step(searched / 32)
			searched = 0
		}
		if slot := f.find(name); slot != nil {
			return slot
		}
	}
	if name.global == nil {
		if name.global = in.predefined(name.Name); name.global == nil {
			return nil
		}
	}
	return &name.global
}

func (f *frame) find(name *Symbol) *Value {
	for i := len(f.bindings) - 1; i >= 0; i-- {
		if f.bindings[i].name == name {
			return &f.bindings[i].value
		}
	}
	return nil
}

func (in *Interp) define(name *Symbol, value Value, env *frame) {
	if env == nil {
		name.global = value
		return
	}
	in.Step(len(env.bindings) / 32)
	if slot := env.find(name); slot != nil {
		*slot = value
		return
	}
	in.Allocate(2 * slotSize)
	env.bind(name, value)
}

func (in *Interp) variable(name *Symbol, env *frame, called bool) Value {
	if slot := in.slot(name, env); slot != nil {
		return *slot
	}
	value := in.host.Unbound(name.Name, in.site, called)
	if value == nil {
		in.Fail("unbound variable "+Describe(name), "define it first")
	}
	return value
}
