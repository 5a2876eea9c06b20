package inspect

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/walk"
	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/format/srtformat"
	"github.com/sandwitness/sandwitness/internal/policy/load"
)

// A FolderCheckup is the data of a "check" envelope for a folder.
type FolderCheckup struct {
	Policies []*Checkup    `json:"policies"`
	Skipped  []SkippedFile `json:"skipped"`
}

// A SkippedFile was not checked on its own.
type SkippedFile struct {
	File   string `json:"file"`
	Reason string `json:"reason"`
}

// A folderCheck is the state of [CheckFolder].
type folderCheck struct {
	FolderCheckup
	// wholes gives, for the physical path of a fragment or an import, a policy that compiles with it.
	wholes map[string]string
}

// CheckFolder is [Check] for every policy and specimen below a folder. It fails if one does not compile, or there is none.
func CheckFolder(folder string, env format.Environment) (*FolderCheckup, error) {
	formats := map[string]string{}
	paths, err := walk.Files([]string{folder}, walk.Filter{
		Ignores: func(name string) bool { return name == ".git" },
		Wants: func(path string, _ bool) bool {
			formatName, isPolicy := load.Identify(path)
			if isPolicy {
				formats[path] = formatName
			}
			return isPolicy
		},
	})
	if err != nil {
		return nil, err
	}
	c := folderCheck{FolderCheckup{[]*Checkup{}, []SkippedFile{}}, map[string]string{}}
	for _, path := range paths {
		env.Format = formats[path]
		c.add(path, env)
	}
	c.skipParts()
	switch broken := c.Broken(); {
	case broken > 0:
		err = envelope.BadPolicy.Errorf("%d of %d policies failed to compile\nhint: to have a file left out, start its name with _", broken, len(c.Policies))
	case len(c.Policies) == 0:
		err = envelope.NothingJudged.Errorf("there is no policy to check in %s", folder)
	}
	return &c.FolderCheckup, err
}

func (c *folderCheck) add(path string, env format.Environment) {
	if err := host.CheckNotSpecial(path); err != nil {
		c.addFailure(path, env, err)
		return
	}
	variants, err := load.AllVariants(layersOf(path, env.Format), env)
	if err != nil {
		c.addFailure(path, env, err)
		return
	}
	for _, variant := range variants {
		if variant.Policy == nil {
			reason, _, _ := strings.Cut(variant.Fault().Error(), "\n") // without its hint
			c.Skipped = append(c.Skipped, SkippedFile{path, reason})
			continue
		}
		checkup := Check(variant.Policy)
		checkup.Files, checkup.Cell = []string{path}, variant.Cell
		c.Policies = append(c.Policies, checkup)
		if variant.Err != nil {
			continue
		}
		for _, source := range variant.Policy.Document.Sources {
			c.wholes[physicalOrEmpty(source.Name)] = path
		}
		for _, imported := range variant.Policy.Imports {
			c.wholes[physicalOrEmpty(imported.File)] = path
		}
	}
}

// layersOf returns the files that a tool reads as one: Claude Code lays its local settings over the shared ones beside them.
func layersOf(path, formatName string) []string {
	shared := filepath.Join(filepath.Dir(path), "settings.json")
	if formatName == srtformat.Claude.Name && filepath.Base(path) == "settings.local.json" {
		if info, err := os.Stat(shared); err == nil && info.Mode().IsRegular() {
			return []string{shared, path}
		}
	}
	return []string{path}
}

// addFailure reports a file that gave no policy, with its error as the finding.
func (c *folderCheck) addFailure(path string, env format.Environment, err error) {
	fault := *diag.Errorf(diag.BadRequest, diag.Position{}, "%v", err)
	if cause, ok := errors.AsType[*diag.Diagnostic](err); ok {
		fault = *cause
	}
	fault.Pos.File = cmp.Or(fault.Pos.File, path)
	c.Policies = append(c.Policies, &Checkup{
		Files: []string{path}, Format: env.Format, OS: cmp.Or(env.OS, host.OS()), Findings: []Finding{finding(fault)},
		Params: map[string]string{}, ParamsMissing: []string{}, ParamsUnused: []string{}, ParamsOptional: []string{}, Imports: []Import{},
	})
}

// skipParts excuses a file that does not compile alone, if it was checked in a policy that does.
func (c *folderCheck) skipParts() {
	delete(c.wholes, "")
	c.Policies = slices.DeleteFunc(c.Policies, func(p *Checkup) bool {
		whole, isPart := c.wholes[physicalOrEmpty(p.Files[0])]
		if p.Rules != nil || p.Cell != "" || !isPart {
			return false
		}
		c.Skipped = append(c.Skipped, SkippedFile{p.Files[0], fmt.Sprintf("it does not compile alone, and was checked as part of %s", whole)})
		return true
	})
}

// Judge is [Checkup.Judge] for each policy.
func (c *FolderCheckup) Judge(ignored []string, strict bool) (err error) {
	for _, p := range c.Policies {
		err = cmp.Or(err, p.Judge(ignored, false))
	}
	if strict && len(c.Findings()) > 0 {
		return envelope.ExpectationFailed.Errorf("the policies have findings, and --strict allows none")
	}
	return err
}

// Broken counts the policies that do not compile.
func (c *FolderCheckup) Broken() (n int) {
	for _, p := range c.Policies {
		if p.Rules == nil {
			n++
		}
	}
	return n
}

// Findings lists each finding once, however many policies share its file.
func (c *FolderCheckup) Findings() (all []Finding) {
	type key struct {
		code, message string
		at            diag.Position
	}
	seen := map[key]bool{}
	for _, p := range c.Policies {
		for _, f := range p.Findings {
			f.File = cmp.Or(f.File, text(p.Files[0]))
			f.Diagnostic.Pos.File = string(f.File)
			if k := (key{f.Code, f.Message, f.Diagnostic.Pos}); !seen[k] {
				seen[k], all = true, append(all, f)
			}
		}
	}
	return all
}
