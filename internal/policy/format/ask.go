package format

import (
	"cmp"
	"fmt"
	"path"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/review"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/spelling"
)

// An Operation is a format's reading of the operation that a question names.
type Operation struct {
	Name policy.Operation
	// Needs are the model's operations that it stands for, in the order that they are checked.
	Needs []policy.Operation
	// Like is the SBPL operation that takes the same kind of target.
	Like policy.Operation
	// Kinds, if set, are the only ones of Like's kinds of target that it takes.
	Kinds []string
	// Untargeted, if set, is the subject of a question that has no target.
	Untargeted *policy.Subject
}

// An Answer is what the model says of a question.
type Answer struct {
	// Question has the operation's own name in place of an alias, and a kind if that was guessed.
	Question policy.Question
	// Subject has its path resolved. Resolution says how, and is nil if there is no path.
	Subject    policy.Subject
	Resolution *policy.Resolution
	policy.Decision
	// Exception is set if the question has no target, and this rule decides some targets otherwise.
	Exception *policy.Rule
}

// Ask answers a question from the model. Every command and runner asks this way.
// The error is a [*VacuousError] if no real call could ask it.
func (p *Policy) Ask(q policy.Question) (*Answer, error) {
	operation, err := p.Operation(q.Operation)
	if err != nil {
		return nil, err
	}
	a := &Answer{Question: policy.Question{Operation: string(operation.Name), Target: q.Target}}
	if a.Subject, a.Question.Kind, err = policy.ParseSubject(operation.Like, q.Kind, q.Target); err != nil {
		return nil, err
	}
	if a.Subject.Bare && operation.Untargeted != nil {
		a.Subject = *operation.Untargeted
	}
	isAbstractSocket := a.Subject.Socket != nil && strings.HasPrefix(a.Subject.Path, "@")
	if a.Subject.Path != "" && !isAbstractSocket {
		followLink := operation.Like != "file-write-unlink"
		a.Resolution = new(p.Resolve(a.Subject.Path, followLink))
		if a.Subject.Path = a.Resolution.Path; a.Resolution.Exists {
			a.Subject.Vnode = a.Resolution.Vnode
		}
	}
	a.Subject.Socket.NoteOwnAddresses(p.Environment.HasAddress)
	if p.Environment.OS == "linux" {
		a.noteOwn(operation.Like)
	}
	a.Decision = p.Model.DecideAll(operation.Needs, &a.Subject)
	if err := p.checkRealistic(operation, a); err != nil {
		return nil, err
	}
	if alias, isFile := p.Model.AliasOf(operation.Name); isFile {
		p.answerByFile(alias, operation, a)
		return a, nil
	}
	for _, call := range p.callsUnder(operation.Like) {
		if _, isFile := p.Model.AliasOf(call); !isFile || call == operation.Like {
			continue
		}
		if own, err := p.Ask(policy.Question{Operation: string(call), Kind: q.Kind, Target: q.Target}); err == nil && own.Verdict != a.Verdict {
			return nil, &VacuousError{
				Reason: fmt.Sprintf("the answer for %s is %s, but real calls ask about %s, for which it is %s", operation.Name, a.Verdict, call, own.Verdict),
				Hint:   "ask about " + string(call),
			}
		}
	}
	a.Exception = p.exception(operation, a)
	return a, nil
}

// answerByFile corrects the answer for a thing that the system keeps as a file, where file rules have a say too.
func (p *Policy) answerByFile(alias policy.Alias, operation Operation, a *Answer) {
	file := alias.File(a.Subject.Name)
	file.Own = a.Subject.Own
	onFile := p.Model.DecideAll(alias.Opening(), &file)
	// A rule on the operation that reaches the file is already in the answer.
	differs := onFile.Verdict != a.Verdict && (onFile.Rule.Source == nil || !a.Subject.Bare)
	if differs {
		a.Decision = onFile
		a.Why = cmp.Or(a.Why, fmt.Sprintf("on Linux %s is the use of the file %s, so file rules decide it too", alias.Operation, file.Path))
	}
	if a.Exception = p.exception(operation, a); a.Exception == nil && a.Subject.Bare && a.Verdict == policy.Deny && file.Vnode == policy.RegularFile {
		if proof := review.Prove(p.Model, review.Claim{Operation: string(alias.Operation)}); proof.Verdict == policy.Allow {
			a.Exception = proof.Rule
		}
	}
	if differs {
		a.Subject = file
	}
}

// noteOwn marks, as Linux's broker would, the caller's folder in /proc and shared memory that is being made.
func (a *Answer) noteOwn(operation policy.Operation) {
	isNewFile := a.Resolution != nil && !a.Resolution.Exists && policy.IsSharedMemory(a.Subject.Path) && a.Subject.Socket == nil
	if isNewFile {
		a.Subject.Vnode = policy.RegularFile
	}
	isMade := (isNewFile || a.Subject.NameKind == "ipc-posix-name") && strings.HasSuffix(string(operation), "-create")
	a.Subject.Own = isMade || policy.Within(a.Subject.Path, "/proc/self")
}

// Operation reads the name of an operation, as a question gives it.
func (p *Policy) Operation(name string) (Operation, error) {
	if p.Format.Operation == nil {
		return sbplOperation(name)
	}
	return p.Format.Operation(name)
}

// Resolve returns the path that the kernel would check.
func (p *Policy) Resolve(name string, followLink bool) policy.Resolution {
	if !path.IsAbs(name) {
		name = p.Environment.Dir + "/" + name // cleaning would undo a ".." after a link
	}
	return policy.Resolve(name, followLink, p.Environment.Lookup)
}

func sbplOperation(name string) (Operation, error) {
	operation, known := sbpl.Operation(name)
	if !known {
		return Operation{}, UnknownOperation(name, sbpl.Operations(), "operations are named as in a profile, such as file-read-data or network-outbound")
	}
	return Operation{Name: operation, Needs: []policy.Operation{operation}, Like: operation}, nil
}

// UnknownOperation is the error for a question's operation. The hint is for when no known one is near.
func UnknownOperation(name string, known []string, hint string) error {
	if near := spelling.Nearest(name, known); near != "" {
		hint = "did you mean " + near + "?"
	}
	return fmt.Errorf("unknown operation %q\nhint: %s", name, hint)
}
