package setup

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

//go:embed gitcheck.sh
var gitCheck string

// supplyGitCheck puts a script in front of git, which refuses a command that would have to
// write a file of one of the closed names. The script is kept below dir.
func supplyGitCheck(r Run, s *Supplied, dir string, names []string) error {
	script := filepath.Join(dir, "bin", "git")
	git := r.Program
	if filepath.Base(git) == "git" {
		s.Program = script
	} else if git = r.gitOnPath(); git == "" {
		return nil
	}
	if path := r.Getenv("PATH"); path != "" {
		s.setenv("PATH", filepath.Dir(script)+":"+path)
	}
	closed := `(^|/)(\.env(\.[^/]*)?`
	for _, name := range names {
		closed += "|" + regexp.QuoteMeta(name)
	}
	text := fmt.Sprintf("#!/bin/sh\ngit=%s\nclosed=%s\n%s", shellQuote(git), shellQuote(closed+")(/|$)"), gitCheck)
	return errors.Join(os.Mkdir(filepath.Dir(script), 0o700), os.WriteFile(script, []byte(text), 0o700)) //nolint:gosec // It is a program.
}

func (r Run) gitOnPath() string {
	for _, dir := range filepath.SplitList(r.Getenv("PATH")) {
		git := filepath.Join(dir, "git")
		if info, err := os.Stat(git); err == nil && filepath.IsAbs(git) && info.Mode().IsRegular() && info.Mode()&0o111 != 0 {
			return git
		}
	}
	return ""
}

func shellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
