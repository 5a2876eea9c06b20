package setup

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// dotenvPatterns say in git's syntax what the part "dotenv" closes.
var dotenvPatterns = []string{".env", ".env.*", "!.env*.example", "!.env*.sample", "!.env*.template", "!.env*.dist"}

// supplyCloneSettings makes a new clone leave out the files that the profile refuses to
// write, where git would otherwise give up. They are left out by a sparse checkout, so git
// never takes them for deleted.
func supplyCloneSettings(r Run, s *Supplied) error {
	names, err := builtinList("unasked", "project-settings")
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp(r.TempDir, "git-")
	if err != nil {
		return nil //nolint:nilerr // Such a clone then fails, but all else can run.
	}
	checkedOut := []string{"/*"}
	for _, name := range names {
		checkedOut = append(checkedOut, "!"+name, "!**/"+name+"/**")
	}
	for _, pattern := range dotenvPatterns {
		checkedOut = append(checkedOut, strings.TrimPrefix("!"+pattern, "!!"))
	}
	// The system's config is the one that any repository can override.
	config := "[include]\npath = /etc/gitconfig\npath = %(prefix)/etc/gitconfig\n"
	if system := r.Getenv("GIT_CONFIG_SYSTEM"); filepath.IsAbs(system) {
		config = "[include]\npath = " + gitQuote(system) + "\n"
	}
	if repo, found := enclosingRepository(r.Dir); found && repo.shared != repo.dir {
		// The other worktrees' reflogs are closed, and only with these does "git gc" leave them alone.
		config += "[gc]\nreflogExpire = never\nreflogExpireUnreachable = never\n"
	}
	below := "/*/"
	if entries, _ := os.ReadDir(r.Dir); len(entries) == 0 {
		below = "/" // The clone may be made right here.
	}
	glob := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "\n", "?").Replace(r.Dir) + below
	config += fmt.Sprintf("[includeIf %s]\npath = sparse\n", gitQuote("gitdir:"+glob))

	write := func(name string, lines ...string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600)
	}
	s.setenv("GIT_CONFIG_SYSTEM", filepath.Join(dir, "system"))
	s.setenv("GIT_TEMPLATE_DIR", filepath.Join(dir, "template"))
	return errors.Join(
		os.MkdirAll(filepath.Join(dir, "template", "info"), 0o700),
		os.Mkdir(filepath.Join(dir, "template", "hooks"), 0o700),
		write("template/info/sparse-checkout", checkedOut...),
		write("template/info/exclude", dotenvPatterns...),
		write("system", config),
		write("sparse", "[core]", "sparseCheckout = true"),
		supplyGitCheck(r, s, dir, names),
		s.add("CLONE_SETTINGS", dir))
}

func gitQuote(text string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(text) + `"`
}
