package adapter

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/plugins"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// The actions on a sandbox extension that a sandbox must be prepared for.
const issuing, consuming = "issue", "consume"

func isExtension(attempt *runnerv1.Attempt, action string) bool {
	return attempt.GetExtension() != nil && attempt.GetAction() == action
}

func anyExtension(steps []*runnerv1.Step, action string) bool {
	return slices.ContainsFunc(steps, func(step *runnerv1.Step) bool { return isExtension(step.GetAttempt(), action) })
}

// holder returns the function that has predictions follow the extensions that the worker holds.
func (m *model) holder() func([]plugins.Grant) {
	if m.Model == nil || m.Pledge != nil {
		return nil
	}
	written := m.Model
	return func(grants []plugins.Grant) {
		var held []policy.Extension
		for _, grant := range grants {
			if m.Environment.OS != host.OS() {
				grant.Path = m.Resolve(m.respell(grant.Path), true).Path
			}
			held = append(held, policy.Extension(grant))
		}
		m.Model = written.Holding(held)
		m.policy = m.Model
	}
}

// issueSubject is what the policy is asked about when an attempt issues an extension.
func (m *model) issueSubject(attempt *runnerv1.Attempt) policy.Subject {
	file := m.Resolve(m.respell(attempt.GetTarget()), true)
	class := policy.ClassOf(attempt.GetExtension().GetAuthority())
	return policy.Extension{Class: class, Path: file.Path}.Subject(file.Vnode)
}

// predictIssue goes with no sandbox_check, which cannot be given a class beside a path.
func (m *model) predictIssue(attempt *runnerv1.Attempt) *runnerv1.Prediction {
	if m.Pledge != nil {
		return nil
	}
	subject := m.issueSubject(attempt)
	return prediction(m.policy.Decide(policy.IssueExtension, &subject), subject.Path)
}
