package manual

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/specimens"
)

// The languages of blocks that are written as comments.
const (
	hiddenScript = "test run"
	programList  = "test needs"
)

func (b block) runs() bool {
	return b.skip == "" && b.file == "" && (b.language == "sh" || b.language == "console" || b.language == hiddenScript)
}

func TestExamples(t *testing.T) {
	for name, p := range readPages(t) {
		if len(p.blocks) == 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			if err := follow(newShell(t), p); err != nil {
				t.Errorf("%s:%v", name, err)
			}
		})
	}
}

// follow stops at the first fault, as later blocks build on earlier ones.
func follow(s *shell, p page) error {
	for i, b := range p.blocks {
		if err := try(s, b, p.blocks[i+1:]); err != nil {
			return fmt.Errorf("%d: %w", b.line, err)
		}
	}
	return nil
}

func try(s *shell, b block, later []block) error {
	if b.file != "" && b.skip == "" || b.runs() {
		if address := foreignAddress(b); address != "" {
			return fmt.Errorf("%q could reach another host; use a listener, or mark the block", address)
		}
	}
	switch {
	case b.file != "" && b.skip == "":
		if !slices.ContainsFunc(later, func(user block) bool { return uses(user, b.file) }) {
			return fmt.Errorf("nothing uses %s", b.file)
		}
		s.write(b.file, b.text)
	case b.language == "scheme":
		s.write(".example.sb", b.text)
		return expect(s, `sandwitness check --os macos .example.sb`, "0", "...\n")
	case (b.language == "yaml" || b.language == "json") && (b.skip == "" || strings.Contains(b.text, "probe_plan")):
		_, err := specimens.Parse("example."+b.language, []byte(b.text), s.dir)
		return err
	case b.skip != "":
	case b.language == programList:
		for program := range strings.FieldsSeq(b.text) {
			testenv.Program(s.t, program)
		}
	case b.runs():
		return runBlock(s, b)
	default:
		return errors.New(`nothing checks this block; "go doc ./internal/manual" says what would`)
	}
	return nil
}

// uses reports whether a block names the file or its folder, or builds it.
func uses(b block, file string) bool {
	if b.skip != "" || b.file == "" && !b.runs() {
		return false
	}
	dir, base := filepath.Split(file)
	return strings.Contains(b.text, base) || dir != "" && strings.Contains(b.text, filepath.Clean(dir)) ||
		filepath.Ext(file) == ".go" && strings.Contains(b.text, "go build")
}

type command struct{ script, output string }

func (b block) commands() []command {
	if b.language != "console" {
		return []command{{b.text, "...\n"}}
	}
	var commands []command
	for _, part := range strings.Split("\n"+strings.ReplaceAll(b.text, "\\\n", ""), "\n$ ")[1:] {
		script, output, _ := strings.Cut(part, "\n")
		commands = append(commands, command{script, output})
	}
	return commands
}

func runBlock(s *shell, b block) error {
	commands, exits := b.commands(), b.exits
	if exits == nil {
		exits = slices.Repeat([]string{"0"}, len(commands))
	}
	if b.language == "console" && !strings.HasPrefix(b.text, "$ ") {
		return errors.New("the block does not start with a command")
	} else if len(exits) != len(commands) {
		return fmt.Errorf("%d exit statuses for %d commands", len(exits), len(commands))
	}
	for i, c := range commands {
		if err := expect(s, c.script, exits[i], c.output); err != nil {
			return err
		}
	}
	return nil
}

func expect(s *shell, script, wantStatus, wantOutput string) error {
	output, status := s.run(script)
	if strconv.Itoa(status) != wantStatus {
		return fmt.Errorf("%s\nexited %d, not %s:\n%s", script, status, wantStatus, output)
	}
	pattern := strings.ReplaceAll(regexp.QuoteMeta(steady(wantOutput)), "\n\\.\\.\\.\n", "\n(?:.*\n)*")
	if !regexp.MustCompile(`\A` + pattern + `\z`).MatchString(steady(output)) {
		return fmt.Errorf("%s\nprinted:\n%s\nbut the page shows:\n%s", script, output, wantOutput)
	}
	return nil
}

// varying matches a pid, a time, a listener's port and the kernel's release.
var varying = regexp.MustCompile(`\b\[\d+\]|\b[\d.]+m?s\b|127\.0\.0\.1:\d+ *|on linux [^\s,]+`)

// noise is the colour that jq adds on any terminal, and the warning to an account whose home is temporary.
var noise = regexp.MustCompile(`\x1b\[[\d;]*m|warning: \$\{WORK\} is under the temporary directory .*\n`)

// steady returns whole lines, each between two line ends, without what differs from run to run.
func steady(output string) string {
	return strings.TrimRight("\n"+varying.ReplaceAllString(noise.ReplaceAllString(output, ""), "*"), "\n") + "\n"
}

var (
	remoteCommand = regexp.MustCompile(`\b(?:https?|ssh|git|ftp)://\S+|(?m:(?:^|[|;&(]) *(?:ssh|scp|curl|wget|nc) .*)`)
	// A target that starts with $ is a listener's.
	remoteProbe = regexp.MustCompile(`(?:tcp_connect|udp_send)"?(?::|[\s,]+"?target"?:)\s*["']?[^\s"'$]+`)
)

// foreignAddress finds the usual ways to name another host. It catches an
// author's slip, and is no sandbox: the broker cannot run inside one of its own.
func foreignAddress(b block) string {
	if address := remoteProbe.FindString(b.text); address != "" || b.file != "" {
		return address
	}
	for _, c := range b.commands() {
		if address := remoteCommand.FindString(c.script); address != "" {
			return address
		}
	}
	return ""
}

func TestFaultyPagesFail(t *testing.T) {
	t.Parallel()
	s := newShell(t)
	for text, want := range map[string]string{
		"~~~text\nx\n~~~":                                     "nothing checks",
		"- item\n  ~~~\n  x\n  ~~~":                           "nothing checks",
		"~~~sh\nfalse | true\ntrue\n~~~":                      "exited 1, not 0",
		"<!-- test exit: 2 -->\n~~~sh\ntrue\n~~~":             "exited 0, not 2",
		"<!-- test run: false -->":                            "exited 1, not 0",
		"~~~console\n$ echo a; echo b\na\n~~~":                "but the page shows",
		"~~~console\n$ echo a; echo b\n...\na\n~~~":           "but the page shows",
		"~~~console\na\n~~~":                                  "does not start with a command",
		"~~~scheme\n(version 1) (allow\n~~~":                  "exited 1, not 0",
		"~~~yaml\npolicies: {}\n~~~":                          "policies",
		"~~~yaml a.yaml\n{}\n~~~":                             "nothing uses a.yaml",
		"~~~sh\necho ssh://box.invalid\n~~~":                  "another host",
		"~~~yaml a.yaml\n- tcp_connect: box.invalid:80\n~~~":  "another host",
		"<!-- test skip: -->\n~~~sh\ntrue\n~~~":               "a mark is",
		"<!-- test skip: a Mac -->\nWords.\n~~~sh\ntrue\n~~~": "not followed by a block",
		"~~~sh\ntrue": "never ends",
	} {
		p, err := parsePage(text)
		if err == nil {
			err = follow(s, p)
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %q", text, err, want)
		}
	}
}
