package pledge

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

const letters = "rwxc"

// The operations that are neither a promise nor a letter.
const (
	// visible is that a path is not hidden.
	visible policy.Operation = "unveil-visible"
	// never is what no promise allows, and setID what a pledged process cannot do.
	never policy.Operation = "unpromisable"
	setID policy.Operation = "set-id"
	// changeOwner comes with either promise: "fattr" allows it for one's own user and groups.
	changeOwner policy.Operation = "fattr-or-chown"
)

func letterOperation(letter rune) policy.Operation {
	return policy.Operation("unveil-" + string(letter))
}

// actionNeeds lists the promises and the letters that each action needs.
var actionNeeds = [policy.ActionCount]struct {
	promises Promises
	letters  string
	other    policy.Operation
}{
	policy.Lookup:       {other: visible},
	policy.Exists:       {promises: Rpath, letters: "r"},
	policy.Stat:         {promises: Rpath, letters: "r"},
	policy.Read:         {promises: Rpath, letters: "r"},
	policy.Write:        {promises: Wpath, letters: "w"},
	policy.Truncate:     {promises: Rpath | Wpath | Fattr, letters: "w"},
	policy.Create:       {promises: Cpath, letters: "c"},
	policy.Reopen:       {promises: Cpath, letters: "c"},
	policy.Mknod:        {promises: Dpath, letters: "c"},
	policy.Remove:       {promises: Cpath, letters: "c"},
	policy.RenameFrom:   {promises: Rpath | Cpath, letters: "rc"},
	policy.RenameTo:     {promises: Cpath, letters: "c"},
	policy.LinkFrom:     {promises: Rpath | Cpath, letters: "r"},
	policy.LinkTo:       {promises: Cpath, letters: "c"},
	policy.Chmod:        {promises: Rpath | Fattr, letters: "w"},
	policy.SetID:        {other: setID},
	policy.Chown:        {promises: Rpath, letters: "w", other: changeOwner},
	policy.SetTimes:     {promises: Rpath | Fattr, letters: "w"},
	policy.SetFlags:     {promises: Rpath | Fattr, letters: "w"},
	policy.ReadXattr:    {promises: Rpath, letters: "r"},
	policy.WriteXattr:   {promises: Rpath | Fattr, letters: "w"},
	policy.Ioctl:        {promises: Tty},
	policy.Exec:         {promises: Exec, letters: "x"},
	policy.MapExec:      {promises: ProtExec},
	policy.Fork:         {promises: Proc},
	policy.Signal:       {promises: Stdio | Proc},
	policy.OpenSocket:   {promises: Inet | Unix},
	policy.SystemSocket: {promises: Route},
	policy.Connect:      {promises: Inet | Unix, letters: "w"},
	policy.Bind:         {promises: Inet | Unix, letters: "c"},
	policy.Listen:       {promises: Inet | Unix},
	policy.SharedMemory: {other: never},
	policy.Semaphore:    {other: never},
	policy.MessageQueue: {other: never},
}

// scopes narrow a promise to the subjects that need it.
var scopes = map[Promises]policy.Filter{
	Inet: policy.Any{policy.SocketIs{Domain: "AF_INET", Protocol: -1}, policy.SocketIs{Domain: "AF_INET6", Protocol: -1}},
	Unix: policy.SocketIs{Domain: "AF_UNIX", Protocol: -1},
	Proc: policy.Not{Filter: policy.Target{Name: "self"}},
}

// Operations lists the operations of a pledge policy.
func Operations() []policy.Operation {
	operations := []policy.Operation{visible}
	for _, name := range names {
		operations = append(operations, policy.Operation(name))
	}
	for _, letter := range letters {
		operations = append(operations, letterOperation(letter))
	}
	return operations
}

// Policy is the model of the promises and of unveil together.
func (p *Pledge) Policy() *policy.Policy {
	return p.model(slices.Concat(p.promiseRules(p.Promises), p.veilRules()), true, true)
}

// Promised is the model of some promises alone. The kernel checks them before it
// looks a path up.
func (p *Pledge) Promised(held Promises) *policy.Policy {
	return p.model(p.promiseRules(held), true, false)
}

// Veil is the model of what is left once the promises allow a call.
func (p *Pledge) Veil() *policy.Policy { return p.model(p.veilRules(), false, true) }

func (p *Pledge) model(rules []*policy.Rule, promises, veil bool) *policy.Policy {
	return policy.New(policy.Vocabulary{
		Parent:  func(policy.Operation) (policy.Operation, bool) { return "", false },
		Builtin: func(policy.Operation) (policy.Verdict, bool) { return policy.Allow, true },
		Needs: func(action policy.Action) []policy.Operation {
			if action == policy.ReadSysctl && p.onOpenBSD && promises {
				return []policy.Operation{readSysctl}
			}
			return needs(action, promises, veil)
		},
		Precedence: "the nearest unveil decides alone",
	}, rules, policy.Options{})
}

func needs(action policy.Action, promises, veil bool) (operations []policy.Operation) {
	entry := actionNeeds[action]
	otherIsPromised := entry.other == never || entry.other == changeOwner
	if promises {
		for _, name := range entry.promises.Names() {
			operations = append(operations, policy.Operation(name))
		}
		if otherIsPromised {
			operations = append(operations, entry.other)
		}
	}
	if veil {
		for _, letter := range entry.letters {
			operations = append(operations, letterOperation(letter))
		}
		if entry.other != "" && !otherIsPromised {
			operations = append(operations, entry.other)
		}
	}
	return operations
}

// Violation is the rule that refuses a call for want of one promise, or with
// zero a call that no promise allows.
func (p *Pledge) Violation(held, missing Promises) *policy.Rule {
	rule := &policy.Rule{
		Operation: policy.Operation(missing.String()), Pos: p.Pos, EndLine: p.Pos.Line,
		Text:      fmt.Sprintf("%q is not among the promises %q", missing, held),
		Modifiers: policy.Modifiers{Signal: "SIGABRT"},
	}
	if missing == 0 {
		rule.Operation, rule.Text = never, fmt.Sprintf("no promise allows this; those made are %q", held)
	}
	if held.Has(Error) {
		rule.Modifiers = policy.Modifiers{Errno: "ENOSYS"}
	}
	return rule
}

func (p *Pledge) promiseRules(held Promises) []*policy.Rule {
	if held == Unpledged {
		return nil
	}
	var rules []*policy.Rule
	for i, name := range names {
		promise := Promises(1) << i
		rule := p.ruleForAny(held, promise, policy.Operation(name))
		rule.Filter = scopes[promise]
		rules = append(rules, rule)
	}
	if p.onOpenBSD {
		rules = append(rules, p.sysctlRules(held)...)
	}
	return append(rules, p.ruleForAny(held, Fattr|Chown, changeOwner), p.Violation(held, 0))
}

// ruleForAny allows an operation if one of some promises is held. Its refusal names the first.
func (p *Pledge) ruleForAny(held, anyOf Promises, operation policy.Operation) *policy.Rule {
	if held&anyOf != 0 {
		return &policy.Rule{Verdict: policy.Allow, Operation: operation, Pos: p.Pos, EndLine: p.Pos.Line, Text: fmt.Sprintf("promises %q", held)}
	}
	rule := p.Violation(held, anyOf&-anyOf)
	rule.Operation = operation
	return rule
}

// veilRules puts nearer paths later, where they win.
func (p *Pledge) veilRules() (rules []*policy.Rule) {
	if p.Promises != Unpledged {
		rules = append(rules, &policy.Rule{
			Operation: setID, Pos: p.Pos, EndLine: p.Pos.Line, Text: "a pledged process cannot set a set-id bit",
		})
	}
	if len(p.Unveiled) == 0 {
		return rules
	}
	for _, letter := range "v" + letters {
		operation := letterOperation(letter)
		if letter == 'v' {
			operation = visible
		}
		rules = append(rules, &policy.Rule{
			Operation: operation, Filter: policy.Text{Key: policy.PathKey, Match: policy.Subpath, Value: "/"},
			Modifiers: policy.Modifiers{Errno: "ENOENT"}, Text: "hidden: nothing at or above it is unveiled",
		})
		for _, u := range p.Unveiled {
			rules = append(rules, u.rule(operation, letter))
		}
		if letter == 'w' || letter == 'c' {
			continue
		}
		for _, program := range p.Programs {
			rules = append(rules, &policy.Rule{
				Verdict: policy.Allow, Operation: operation, Filter: policy.Text{Key: policy.PathKey, Value: program}, Text: "the program itself",
			})
		}
	}
	return rules
}

func (u Unveiled) rule(operation policy.Operation, letter rune) *policy.Rule {
	filter := policy.Text{Key: policy.PathKey, Value: u.Path}
	if u.IsTree() {
		filter.Match = policy.Subpath
	}
	rule := &policy.Rule{Operation: operation, Filter: filter, Pos: u.Pos, EndLine: u.Pos.Line, Text: fmt.Sprintf("unveil %s %q", u.Path, u.Letters)}
	switch {
	case u.Letters == "" && u.IsTree():
		rule.Modifiers.Errno, rule.Text = "ENOENT", rule.Text+" hides it"
	case operation == visible || strings.ContainsRune(u.Letters, letter):
		rule.Verdict = policy.Allow
	default:
		rule.Modifiers.Errno, rule.Text = "EACCES", fmt.Sprintf("%s lacks the letter %q", rule.Text, string(letter))
	}
	return rule
}
