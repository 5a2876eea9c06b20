package scaffold

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/policywire"
)

const (
	heading = "Each step expects what the policy does today. Check that it is what you meant."
	// longestComment is in characters.
	longestComment = 160
)

type document struct {
	Policy   writtenPolicy `yaml:"policy"`
	Fixtures struct {
		Dirs      []string          `yaml:"dirs,omitempty"`
		Files     map[string]string `yaml:"files,omitempty"`
		Listeners map[string]string `yaml:"listeners,omitempty"`
	} `yaml:"fixtures,omitempty"`
	Steps []*yaml.Node `yaml:"probe_plan"`
}

type writtenPolicy struct {
	Format       string            `yaml:"format"`
	Files        []string          `yaml:"file,omitempty,flow"`
	Source       string            `yaml:"source,omitempty"`
	Params       map[string]string `yaml:"params,omitempty"`
	Promises     *string           `yaml:"promises,omitempty"`
	ExecPromises *string           `yaml:"execpromises,omitempty"`
	Unveil       []unveil          `yaml:"unveil,omitempty"`
}

type unveil struct {
	Path        string `yaml:"path"`
	Permissions string `yaml:"permissions"`
}

type writtenStep struct {
	ID      string            `yaml:"step_id"`
	Attempt map[string]string `yaml:",inline"`
	Check   *check            `yaml:"sandbox_check,omitempty,flow"`
}

type check struct {
	Operation string `yaml:"operation"`
	Filter    struct {
		Kind  string `yaml:"kind"`
		Value string `yaml:"value"`
	} `yaml:"filter,omitempty"`
}

// contract writes text so that a specimen's substitution gives it back.
var contract = strings.NewReplacer("${", "$${", work, "${WORK}").Replace

// comment makes one short, harmless line of any text.
func comment(text string) string {
	words := strings.FieldsFunc(strings.ReplaceAll(text, work, "${WORK}"), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	line := []rune(strings.Join(words, " "))
	if len(line) > longestComment {
		line = append(line[:longestComment], []rune("...")...)
	}
	return "# " + string(line)
}

func comments(texts []string) string { return strings.Join(envelope.Map(texts, comment), "\n") }

func (p *plan) marshal(dir string) ([]byte, error) {
	var d document
	var err error
	if d.Policy, err = p.written(dir); err != nil {
		return nil, err
	}
	d.Fixtures.Files, d.Fixtures.Dirs = p.fixtures.leaves()
	slices.Sort(d.Fixtures.Dirs)
	counts := map[string]int{}
	for _, s := range p.steps {
		name := strings.TrimSuffix(string(s.operation), "*") + "-" + s.decision.Verdict.String()
		counts[name]++
		written := writtenStep{ID: fmt.Sprintf("%s-%d", name, counts[name])}
		switch s.action {
		case "":
			written.Check = &check{Operation: string(s.operation)}
			if s.value != "" {
				written.Check.Filter.Kind, written.Check.Filter.Value = s.kind, contract(s.value)
			}
		case "tcp_connect":
			d.Fixtures.Listeners = map[string]string{listener: "tcp"}
			written.Attempt = map[string]string{s.action: "${" + listener + "}"}
		default:
			written.Attempt = map[string]string{s.action: contract(s.value)}
		}
		node := &yaml.Node{}
		if err := node.Encode(written); err != nil {
			return nil, err
		}
		// An inlined map is written last, and the expectation reads best after it.
		for _, word := range []string{"expect", s.decision.Verdict.String()} {
			node.Content = append(node.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: word})
		}
		node.HeadComment = comments(s.comments)
		d.Steps = append(d.Steps, node)
	}
	head := comments(slices.Concat([]string{heading}, slices.Compact(p.notes)))
	body, err := yaml.Dump(d, yaml.WithIndent(2), yaml.WithLineWidth(-1))
	return append([]byte(head+"\n"), body...), err
}

// written names a profile's files from dir. A policy that has none is copied.
func (p *plan) written(dir string) (writtenPolicy, error) {
	w := writtenPolicy{Format: p.Format.Name, Params: map[string]string{}}
	for name, value := range p.Params {
		w.Params[name] = contract(value)
	}
	if pledged := policywire.Encode(p.Document).Pledge; pledged != nil {
		w.Promises, w.ExecPromises = pledged.Promises, pledged.Execpromises
		for _, u := range pledged.Unveil {
			name, err := filepath.Abs((u.Path))
			if err != nil {
				return w, err
			}
			w.Unveil = append(w.Unveil, unveil{contract(name), u.Permissions})
		}
	}
	for _, source := range p.Document.Sources {
		if strings.HasSuffix(source.Name, "#policy.source") {
			w.Source = string(source.Text)
			continue
		}
		from, fromErr := filepath.Abs(dir)
		to, toErr := filepath.Abs(source.Name)
		name, err := filepath.Rel(from, to)
		if err := errors.Join(fromErr, toErr, err); err != nil {
			return w, err
		}
		w.Files = append(w.Files, name)
	}
	return w, nil
}
