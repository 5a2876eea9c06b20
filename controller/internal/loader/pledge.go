package loader

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/spelling"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

func compilePledge(p *Policy, written *runnerv1.Policy, _ Options) error {
	w := written.Pledge
	spec := pledge.Spec{Promises: w.Promises, ExecPromises: w.Execpromises, File: w.File, Line: int(w.Line)}
	for _, u := range w.Unveil {
		spec.Unveil = append(spec.Unveil, pledge.Path{Name: p.Expand(u.Path), Letters: u.Permissions, Line: int(u.Line)})
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	p.Pledge, err = pledge.Compile(spec, pledge.Options{Lookup: withoutFixtures(host.LookupFor(p.OS)), Dir: dir})
	if problem, ok := errors.AsType[*pledge.Problem](err); ok {
		p.Findings = []Finding{findingOf(*problem, Error)}
		return failure(problem.Code, err)
	} else if err != nil {
		return err
	}
	for _, warning := range p.Pledge.Warnings {
		p.Findings = append(p.Findings, findingOf(warning, Warning))
	}
	p.Model, p.Language = p.Pledge.Policy(), promises{}
	return nil
}

// withoutFixtures takes the placeholder for ${WORK}, where nothing has been made, as written.
func withoutFixtures(lookup policy.PathLookup) policy.PathLookup {
	return func(path string) (policy.Vnode, string, error) {
		if strings.HasPrefix(path+"/", PlaceholderWork+"/") || strings.HasPrefix(PlaceholderWork, path+"/") {
			return 0, "", nil
		}
		return lookup(path)
	}
}

func findingOf(problem pledge.Problem, severity string) Finding {
	message, hint, _ := strings.Cut(problem.Message, "\nhint: ")
	return Finding{Code: problem.Code, Severity: severity, Pos: problem.Pos, Message: message, Hint: hint}
}

// promises is the [Language] of pledge policies.
type promises struct{}

func (promises) Query(operation, kind, target string) (Query, error) {
	question, known := pledge.Ask(operation)
	needs := question.Operations()
	if !known {
		if !slices.Contains(pledge.Operations(), policy.Operation(operation)) {
			hint := `ask about a promise, or a call such as "open_read", "create" or "tcp_connect"`
			if near := spelling.Nearest(operation, append(pledge.QuestionNames(), pledge.Unpledged.Names()...)); near != "" {
				hint = "did you mean " + near + "?"
			}
			return Query{}, fmt.Errorf("unknown operation %q\nhint: %s", operation, hint)
		}
		question.Like, needs = "file-read-data", []policy.Operation{policy.Operation(operation)}
	}
	subject, kind, err := policy.ParseSubject(question.Like, kind, target)
	if subject.Bare { // a promise's filter says only which sockets it is about
		subject = policy.Subject{Socket: &policy.Socket{Domain: "AF_INET"}}
		if strings.HasPrefix(operation, "unix") {
			subject.Socket.Domain = "AF_UNIX"
		}
	}
	onLink := question.Like == "file-write-unlink"
	return Query{Operation: policy.Operation(operation), Needs: needs, Kind: kind, Subject: subject, OnLink: onLink}, err
}
