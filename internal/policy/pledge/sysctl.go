package pledge

import (
	"slices"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// readSysctl is asked only on OpenBSD. On Linux a sysctl is a file.
const readSysctl policy.Operation = "sysctl-read"

// readableSysctls are those of the kernel's pledge_sysctl that can be read by their name
// alone. Any one of a row's promises allows its names.
var readableSysctls = []struct {
	anyOf Promises
	names []string
}{
	{Stdio, []string{
		"kern.domainname", "kern.hostname", "kern.ostype", "kern.osrelease", "kern.osversion", "kern.version", "kern.clockrate",
		"kern.argmax", "kern.ngroups", "kern.sysvshm", "kern.posix1version", "kern.autoconf_serial",
		"hw.machine", "hw.pagesize", "hw.physmem", "hw.ncpu", "hw.ncpuonline", "hw.usermem",
		"vm.psstrings", "vm.loadavg", "vm.malloc_conf",
	}},
	{Ps | Vminfo, []string{"kern.fscale", "kern.boottime", "kern.consdev", "kern.cp_time"}},
	{Ps, []string{"kern.ccpu", "vm.maxslp"}},
	{Vminfo, []string{"vm.uvmexp"}},
	{Inet | Unix, []string{"kern.somaxconn"}},
	{1 << slices.Index(names, "disklabel"), []string{"kern.rawpartition", "kern.maxpartitions"}},
}

// sysctlRules make it a violation to read any sysctl that the promises do not list.
func (p *Pledge) sysctlRules(held Promises) []*policy.Rule {
	unlisted := p.Violation(held, 0)
	unlisted.Operation = readSysctl
	rules := []*policy.Rule{unlisted}
	for _, row := range readableSysctls {
		var listed policy.Any
		for _, name := range row.names {
			listed = append(listed, policy.Text{Key: "sysctl-name", Value: name})
		}
		rule := p.ruleForAny(held, row.anyOf, readSysctl)
		if !held.Has(Stdio) { // the call itself needs it
			rule = p.ruleForAny(held, Stdio, readSysctl)
		}
		rule.Filter = listed
		rules = append(rules, rule)
	}
	return rules
}
