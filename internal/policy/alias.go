package policy

import "slices"

// An Alias says that some files are also governed by an operation that is not about files.
// On Linux, POSIX shared memory is a file in /dev/shm, and so ipc-posix-shm-read-data is an
// alias of file-read-data there.
//
// Only a rule that names the alias, or a wildcard below the root, counts. If it denies, the file
// is denied. If it allows, the file is allowed unless a file rule with a filter denies it.
type Alias struct {
	Operation Operation
	// Of are the file operations that it bears on.
	Of []Operation
	// Files matches the files that it governs.
	Files Filter
	// Translate turns a leaf of a rule's filter into one on those files. If it is nil,
	// the files are only a means to the operation: any allow opens them, and no deny shuts them.
	Translate func(leaf Filter) Filter
	// File returns the file that stands for a name. It is nil if Translate is.
	File func(name string) Subject
}

// Opening returns the file operations that it takes to get at the thing. An ioctl comes only after them.
func (a Alias) Opening() []Operation {
	return slices.DeleteFunc(slices.Clone(a.Of), func(op Operation) bool { return op == "file-ioctl" })
}

// AliasOf returns the alias by which an operation is, on the policy's system, the use of a file.
func (p *Policy) AliasOf(op Operation) (Alias, bool) {
	for _, alias := range p.vocabulary.Aliases {
		if alias.Operation == op && alias.File != nil {
			return alias, true
		}
	}
	return Alias{}, false
}

// Aliases returns the operations that also govern files on the policy's system.
func (p *Policy) Aliases() []Alias { return p.vocabulary.Aliases }

// AliasRules returns the rules that count for an alias, strongest first.
func (p *Policy) AliasRules(alias Alias) (rules []*Rule) {
	for rule := range p.newChain(alias.Operation).rules {
		if _, belowRoot := p.Parent(rule.Operation); belowRoot {
			rules = append(rules, rule)
		}
	}
	return rules
}

// addAliases puts what the aliases deny before a file operation's own lists, and what they allow after.
func (p *Policy) addAliases(c *chain) {
	var derived [verdictCount][]*Rule
	for _, alias := range p.vocabulary.Aliases {
		if !slices.Contains(alias.Of, c.operation) {
			continue
		}
		var allowed Any
		for _, rule := range p.AliasRules(alias) {
			filter := All{alias.Files}
			if rule.Filter != nil && alias.Translate != nil {
				filter = append(filter, Rewrite(rule.Filter, alias.Translate))
			}
			switch {
			case rule.Verdict == Allow:
				allowed = append(allowed, filter)
			case alias.Translate == nil:
				continue
			case len(allowed) > 0:
				filter = append(filter, Not{slices.Clip(allowed)})
			}
			onFiles := *rule
			onFiles.Filter, onFiles.Source = filter, rule
			derived[rule.Verdict] = append(derived[rule.Verdict], &onFiles)
		}
	}
	slices.Reverse(derived[Deny]) // a list is oldest first
	slices.Reverse(derived[Allow])
	if len(derived[Deny]) > 0 {
		c.lists = slices.Insert(c.lists, 0, &ruleList{filtered: derived[Deny]})
	}
	if len(derived[Allow]) > 0 && c.fallback.Verdict != Allow {
		c.lists = append(c.lists, &ruleList{filtered: derived[Allow]})
	}
}
