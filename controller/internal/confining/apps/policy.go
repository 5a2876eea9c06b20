package apps

import (
	"fmt"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/load"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl/syntax"
)

// ownRules is the source that is cited for the rules that no flag asked for.
const ownRules = "app run"

// A confinement is a profile with what the options add, as sandwitness-exec is to enforce it.
type confinement struct {
	// source holds the flags that name the policy.
	source []string
	// document is the policy without the added rules, and compiled is the policy with them.
	document format.Document
	added    []sbpl.Source
	compiled *format.Policy
	params   map[string]string
	// files are those that the policy was read from, and those that an import sought in vain.
	files []string
	// npm is set if the profile asks for npm's registries.
	npm *npmSettings
}

// arguments returns the flags that give sandwitness-exec the policy.
func (c *confinement) arguments() []string {
	args := slices.Clone(c.source)
	for _, fragment := range c.added {
		args = append(args, "--add-rules", fragment.Name+"="+string(fragment.Text))
	}
	return args
}

// add lays rules after the policy. They stay on one line, so that each is cited alike.
func (c *confinement) add(name string, rules ...syntax.Expr) {
	if len(rules) > 0 {
		text := strings.Join(envelope.Map(rules, func(rule syntax.Expr) string { return string(rule) }), " ")
		c.added = append(c.added, sbpl.Source{Name: name, Text: []byte(text)})
	}
}

// compile holds what a policy imports to the same standard as its own file.
func (c *confinement) compile() (err error) {
	env := format.Environment{OS: enforcingOS, Params: c.params, Import: func(from, name string) (string, []byte, error) {
		c.files = append(c.files, importCandidate(from, name))
		file, text, err := host.Importer(nil)(from, name)
		if err != nil {
			return "", nil, err
		}
		return file, text, checkPrivate(file)
	}}
	if c.compiled, err = load.WithRules(c.document, env, c.added); err != nil && (c.compiled == nil || !c.compiled.LeftToMacOS()) {
		return envelope.BadPolicy.Errorf("%w", err)
	}
	return nil
}

// confine compiles the profile with the options.
func (p *Profile) confine(o Options, t target) (*confinement, error) {
	grants, err := o.grants()
	if err != nil {
		return nil, err
	}
	c, err := p.read()
	if err != nil {
		return nil, err
	}
	c.params = o.Params
	if _, err := o.Hosts.AddTo(c.document); err != nil {
		return nil, err
	}
	if c.document.Format != format.SBPL {
		if flag := o.flagForSBPL(); flag != "" {
			return nil, fmt.Errorf("%s can add only to an SBPL profile, and this policy's format is %s\nhint: say it in %s itself", flag, c.document.Format, p.File)
		}
		return c, p.grantInOtherFormat(c, grants)
	}
	// This rule goes after any grants. With none it can be added now, which saves compiling again.
	if len(grants) == 0 {
		if err := c.allowMoved(t); err != nil {
			return nil, err
		}
	}
	if err := c.compile(); err != nil {
		return nil, err
	}
	alreadyCompiled := len(c.added)
	if c.compiled.Model == nil {
		if err := c.checkUnread(grants); err != nil {
			return nil, err
		}
	}
	for _, g := range grants {
		// The denials that a grant repeats are checked where they are written.
		c.add(g.flag, append(g.rules(c.compiled.Model), syntax.Comment(syntax.Ignore+" symlinked_path")+"\n")...)
	}
	if c.wantsNpmRegistries() {
		c.npm = readNpmSettings(t)
		rules, err := c.npm.rules()
		if err != nil {
			return nil, err
		}
		c.files = append(c.files, c.npm.files...)
		c.add(ownRules, rules...)
	}
	if len(grants) > 0 {
		if err := c.allowMoved(t); err != nil {
			return nil, err
		}
	}
	for _, rule := range o.Rules {
		c.add("--rule", syntax.Expr(rule))
	}
	if len(c.added) > alreadyCompiled {
		if err := c.compile(); err != nil {
			return nil, err
		}
		if c.compiled.Model == nil { // A --rule may be what cannot be read.
			if err := c.checkUnread(nil); err != nil {
				return nil, err
			}
		}
	}
	if o.NoNetwork {
		c.add("--no-network", noNetworkRules(c.model())...)
	}
	for _, port := range o.Ports {
		c.add("--allow-port", portRules(port)...)
	}
	return c, nil
}

// allowMoved lets a patched program run. The profile does not know the name that it was moved to.
func (c *confinement) allowMoved(t target) error {
	if t.wrappers == nil {
		return nil
	}
	physical, err := host.Physical(t.file)
	if err != nil {
		return err
	}
	program := syntax.Form("literal", syntax.String(t.file), syntax.String(physical))
	c.add(ownRules, syntax.Rule(policy.Allow,
		"process-exec*", "file-read-data", "file-read-metadata", "file-map-executable", "file-test-existence", program))
	return nil
}

// flagForSBPL returns one of the given flags that no other format can take, or "".
func (o *Options) flagForSBPL() string {
	switch {
	case len(o.Rules) > 0:
		return "--rule"
	case o.NoNetwork:
		return "--no-network"
	case len(o.Ports) > 0:
		return "--allow-port"
	}
	return ""
}

// read returns the profile alone, not yet compiled.
func (p *Profile) read() (*confinement, error) {
	// An import keeps the profile's name in denials, and fits in an argument.
	text := string(syntax.Form("import", syntax.String(p.File)))
	imported := &confinement{source: []string{"-p", text}, document: load.Text(load.CommandLine, text)}
	if p.Origin == builtin {
		return imported, nil
	}
	if err := checkPrivate(p.File); err != nil {
		return nil, err
	}
	if p.pavo != nil {
		return &confinement{document: format.Document{Format: format.Pledge}}, nil
	}
	disk := &notingDisk{}
	document, err := load.ParseIn(disk, "", sbpl.Source{Name: p.File, Text: []byte(p.Text)})
	if err != nil {
		return nil, err
	}
	if document.Format == format.SBPL && !document.HasVariables {
		return imported, nil
	}
	for _, file := range disk.read {
		if err := checkPrivate(file); err != nil {
			return nil, err
		}
	}
	return &confinement{source: []string{"-f", p.File}, document: document, files: disk.read}, nil
}

// A notingDisk notes the files that a specimen names, as they are read.
type notingDisk struct {
	host.Disk
	read []string
}

func (d *notingDisk) ReadFile(path string, limit int) ([]byte, error) {
	d.read = append(d.read, path)
	return d.Disk.ReadFile(path, limit)
}

// grantInOtherFormat compiles a policy that is not SBPL, with the grants if its format can take them.
func (p *Profile) grantInOtherFormat(c *confinement, grants []grant) error {
	if p.pavo != nil {
		return c.pledgeOfPavo(p, grants)
	}
	if err := c.compile(); err != nil || len(grants) == 0 {
		return err
	}
	spec, ok := c.physicalPledge()
	if !ok {
		return fmt.Errorf("%s can add only to an SBPL profile, or a pledge without execpromises\nhint: allow %s in %s itself", grants[0].flag, grants[0].path, p.File)
	}
	return c.usePledge(spec, c.compiled.Document.Pledge, grants, "the promises of "+p.File)
}
