package specimens

import runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"

// Policies returns the specimen's policy, or else those of its actors that have one.
func (s *Specimen) Policies() []*runnerv1.Policy {
	if s.Policy != nil {
		return []*runnerv1.Policy{s.Policy}
	}
	var policies []*runnerv1.Policy
	for _, actor := range s.Actors {
		if actor.GetPolicy() != nil {
			policies = append(policies, actor.GetPolicy())
		}
	}
	return policies
}
