package confine

import (
	"errors"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/pledge"
)

// pledges reports whether the policy is a pledge, and not a profile.
func (r *request) pledges() bool { return r.promises != nil || r.unveil != nil }

func (r *request) promise(promises string) error {
	if r.promises != nil {
		promises = *r.promises + " " + promises
	}
	r.promises = &promises
	return nil
}

func (r *request) addUnveil(value string) error {
	letters, name, found := strings.Cut(value, ":")
	if !found || strings.Contains(letters, "/") {
		return errors.New("it must be LETTERS:PATH, such as rw:/tmp")
	}
	r.unveil = append(r.unveil, pledge.Path{Name: name, Letters: letters})
	return nil
}
