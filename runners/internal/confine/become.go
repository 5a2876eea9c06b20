//go:build !darwin

package confine

// become prepares the confinement and enters it. It returns only if that fails.
func (r *request) become(observe observer) (int, error) {
	plan, program, err := r.prepare(observe)
	if err != nil {
		return 0, err
	}
	return 0, r.enter(plan, program)
}
