package lint_test

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/internal/policy/pledge"
	"github.com/sandwitness/sandwitness/internal/policy/review/lint"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
	"github.com/sandwitness/sandwitness/internal/testenv"
)

// machine is a small Linux system.
func machine() lint.Place {
	links := map[string]string{"/bin": "usr/bin", "/lib": "usr/lib", "/sbin": "usr/sbin", "/var/run": "/run", "/h/u/link": "real"}
	dirs := " /usr /usr/bin /usr/lib /usr/sbin /var /run /h /h/u /h/u/real /h/u/.ssh /h/u/w /h/u/w/a*b /h/u/w/$X "
	lookup := func(path string) (policy.Vnode, string, error) {
		if target, ok := links[path]; ok {
			return policy.Symlink, target, nil
		}
		if path == "/usr/bin/curl" {
			return policy.RegularFile, "", nil
		}
		if strings.Contains(dirs, " "+path+" ") {
			return policy.Directory, "", nil
		}
		return 0, "", fs.ErrNotExist
	}
	return lint.Place{Lookup: lookup, Dir: "/h/u/w", Variables: map[string]string{"HOME": "/h/u"}}
}

func deadDenies(t *testing.T, place lint.Place, options sbpl.Options, sources ...sbpl.Source) []diag.Diagnostic {
	t.Helper()
	compiled, err := sbpl.Compile(sources, options)
	if err != nil {
		t.Fatal(err)
	}
	return lint.DeadDenies(compiled, place)
}

// Each dead filter is refused wherever it is meant to protect, and is let be once its right spelling is there too.
func TestDeadDenies(t *testing.T) {
	for _, c := range []struct{ written, code, right string }{
		{`(subpath "~/.ssh")`, "placeholder", `(subpath "/h/u/.ssh")`},
		{`(subpath "~")`, "placeholder", `(subpath "/h/u")`},
		{`(prefix "~/.")`, "placeholder", `(prefix "/h/u/.")`},
		{`(literal "$HOME/.netrc")`, "placeholder", `(literal "/h/u/.netrc")`},
		{`(subpath "${HOME}/link/x")`, "placeholder", `(subpath "/h/u/real/x")`},
		{`(subpath "/h/$USER/.ssh")`, "placeholder", `(subpath "/h/u/.ssh")`},
		{`(subpath "{{home}}/.ssh")`, "placeholder", `(subpath "/h/u/.ssh")`},
		{`(subpath (param "TILDE"))`, "placeholder", `(subpath "/h/u/.ssh")`},
		{`(literal ".env")`, "relative_path", `(literal "/h/u/w/.env")`},
		{`(subpath "../.ssh")`, "relative_path", `(subpath "/h/u/.ssh")`},
		{`(subpath "//")`, "unnormalised_path", `(subpath "/")`},
		{`(subpath "//h/u")`, "unnormalised_path", `(subpath "/h/u")`},
		{`(subpath "/h/u//")`, "unnormalised_path", `(subpath "/h/u")`},
		{`(subpath "/h/u/w/../.ssh")`, "unnormalised_path", `(subpath "/h/u/.ssh")`},
		{`(prefix "/h/./u/.s")`, "unnormalised_path", `(prefix "/h/u/.s")`},
		{`(literal "/proc//1")`, "unnormalised_path", `(literal "/proc/1")`},
		{`(literal "/h/u/.ssh/")`, "unnormalised_path", `(subpath "/h/u/.ssh")`},
		{`(subpath "/h/u/.ssh\n")`, "unnormalised_path", `(subpath "/h/u/.ssh")`},
		{`(subpath "/h/u/My\\ Keys")`, "unnormalised_path", `(subpath "/h/u/My Keys")`},
		{`(subpath "/h/u/link")`, "symlinked_path", `(subpath "/h/u/real")`},
		{`(literal "/h/u/link")`, "symlinked_path", `(subpath "/h/u/real")`},
		{`(prefix "/h/u/link")`, "symlinked_path", `(prefix "/h/u/real")`},
		{`(literal "/var/run/d.sock")`, "symlinked_path", `(literal "/run/d.sock")`},
		{`(literal "/h/u/.ssh/id_*")`, "regex_in_literal", `(regex #"^/h/u/\.ssh/id_[^/]*$")`},
		{`(literal "*.pem")`, "regex_in_literal", `(regex #"/[^/]*\.pem$")`},
		{`(subpath "~/.{ssh,aws}")`, "regex_in_literal", `(regex #"^/h/u/\.(ssh|aws)(/|$)")`},
		{`(literal "/h/**/.env")`, "regex_in_literal", `(regex #"^/h/(.*/)?\.env$")`},
		{`(literal "^/h/[^/]+/key$")`, "regex_in_literal", `(regex #"^/h/[^/]+/key$")`},
		{`(regex #"^~/\.ssh/")`, "placeholder", `(regex #"^/h/u/\.ssh/")`},
		{`(regex #"~/.ssh/.*")`, "placeholder", `(regex #"^/h/u/\.ssh/.*")`},
		{`(regex #"^\$HOME/x")`, "placeholder", `(regex #"^/h/u/x")`},
		{`(regex #"^$HOME/x")`, "placeholder", `(regex #"^/h/u/x")`},
		{`(regex #"^\.env$")`, "relative_path", `(regex #"^/h/u/w/\.env$")`},
		{`(regex #"^/h/u//\.ssh")`, "unnormalised_path", `(regex #"^/h/u/\.ssh")`},
		{`(regex #"^/h/u/$")`, "unnormalised_path", `(regex #"^/h/u$")`},
		{`(regex #"^/a|^/h/u/link(/|$)")`, "symlinked_path", `(regex #"^/a|^/h/u/real(/|$)")`},
		{`(regex #"^/h/u/\\.ssh")`, "doubled_backslash", `(regex #"^/h/u/\.ssh")`},
		{`(regex #"\\.pem$")`, "doubled_backslash", `(regex #"\.pem$")`},
		{`(regex #"^~/\\.ssh")`, "placeholder", `(regex #"^/h/u/\.ssh")`},
		{`(regex #"^(~/\.ssh|~/\.aws)")`, "placeholder", `(regex #"^/h/u/\.ssh|^/h/u/\.aws")`},
		{`(regex #"(^/a|(^~|^/b))/x")`, "placeholder", `(regex #"^/a/x|^/h/u/x|^/b/x")`},
		{`(subpath "{home}/.ssh")`, "placeholder", `(subpath "/h/u/.ssh")`},
		{`(subpath "HOME/.ssh")`, "relative_path", `(subpath "/h/u/.ssh")`},
		{`(subpath "h/u/.ssh")`, "relative_path", `(subpath "/h/u/.ssh")`},
		{`(subpath ".ssh")`, "relative_path", `(subpath "/h/u/.ssh")`},
		{`(subpath "file:///h/u/.ssh")`, "relative_path", `(subpath "/h/u/.ssh")`},
		{`(subpath "'/h/u/.ssh'")`, "relative_path", `(subpath "/h/u/.ssh")`},
		{`(subpath "'~/.ssh'")`, "placeholder", `(subpath "/h/u/.ssh")`},
		{`(regex #"^/h/(?:a|b)")`, "doubtful_regex", `(regex #"^/h/(a|b)")`},
	} {
		for _, form := range []string{
			`(allow default) (deny file-read* FILTERS)`,
			`(allow file-write* (require-all (subpath "/") (require-not (require-any FILTERS))))`,
			`(allow network*) (deny network-outbound (remote unix-socket FILTERS))`,
			`(allow default) (deny process-exec (require-all (vnode-type DIRECTORY) (require-any FILTERS)))`,
		} {
			find := func(before, filters string) []diag.Diagnostic {
				rules := before + strings.Replace(form, "FILTERS", filters, 1)
				return deadDenies(t, machine(), sbpl.Options{Params: map[string]string{"TILDE": "~/.ssh"}}, profile(rules))
			}
			spelling := c.right[strings.IndexAny(c.right, `#"`) : len(c.right)-1]
			if got := find("", c.written); len(got) != 1 || got[0].Code != c.code || got[0].Severity != diag.Error || got[0].Pos.Line != 2 || !strings.Contains(got[0].Hint, spelling) {
				t.Errorf("%s in %s: got %v, want %s with the hint %s", c.written, form, got, c.code, spelling)
			}
			if got := find("", c.written+c.right); got != nil {
				t.Errorf("%s beside %s in %s: got %v", c.written, c.right, form, got)
			}
			if got := find("; sandwitness:ignore "+c.code+"\n", c.written); got != nil {
				t.Errorf("%s, silenced, in %s: got %v", c.written, form, got)
			}
		}
	}
}

func TestOnlyWhatIsLeftOpenIsRefused(t *testing.T) {
	const dead = `(deny file-read* (subpath "~/.ssh"))`
	for rules, want := range map[string]diag.Severity{
		`(allow file-read* (subpath "/usr"))` + dead:                                                               "",
		`(allow default) (deny file* (subpath "/h"))` + dead:                                                       "",
		`(allow file-write* (subpath "/h"))` + dead:                                                                "",
		dead + `(allow file-read* (subpath "/h/u/.ssh"))`:                                                          "",
		`(allow file-read* (subpath "~/w"))`:                                                                       "",
		`(allow default) (deny file-read* (subpath "/h/u/.ssh/" "/absent/c++/[id]"))`:                              "",
		`(allow default) (deny file-read* (subpath "/h/u/w/a*b/new" "/h/u/w/$X/new"))`:                             "",
		`(allow default) (deny file-write-unlink (literal "/h/u/link"))`:                                           "",
		`(allow default) (deny network* (literal "@abstract") (regex #"^@"))`:                                      "",
		`(allow default) (deny file* (regex #"~$" #"\.pem$" #"/bin/" #"^/lib[0-9]" #"^/h/../x" #"^/h//?u" #"/$"))`: "",
		`(allow default) (deny file-read* (subpath "_HOME/.ssh"))`:                                                 diag.Warning,
		`(allow default) (deny file-read* (subpath "/var/run/absent/key"))`:                                        diag.Warning,
		`(allow default) (deny file-write* (subpath "/var/run/absent/key"))`:                                       diag.Error,
		`(allow default) (deny file-read* (subpath "$PROJECT/.git"))`:                                              diag.Error,
		`(allow default) (deny file-read* (subpath "~root/.ssh"))`:                                                 diag.Error,
		`(allow default) (deny file-read* (literal "/h/(a\\.b"))`:                                                  diag.Error,
		`(allow file-read* (literal "/h/u/.ssh/key"))` + dead:                                                      diag.Error,
		`(allow file-read* (regex #"\.pub$"))` + dead:                                                              diag.Error,
		`(allow file-read* (subpath "/h/u/w")) (deny file-read* (literal "*.pem"))`:                                diag.Error,
		`(allow default) (deny file-read-data (subpath "/h/u/.ssh"))` + dead:                                       diag.Error,
		`(allow file-read* (subpath "/h")) (deny file-read* (literal "/h/u/.ssh"))` + dead:                         diag.Error,
		`(allow file-read* (require-all (subpath "/h") (require-not (literal "/h/u/link"))))`:                      diag.Error,
	} {
		var got diag.Severity
		found := deadDenies(t, machine(), sbpl.Options{}, profile(rules))
		if len(found) > 0 {
			got = found[0].Severity
		}
		if got != want {
			t.Errorf("%s: got %v, want the severity %q", rules, found, want)
		}
	}
}

func TestDeadUnveils(t *testing.T) {
	for _, c := range []struct {
		live, dead pledge.Path
		hint       string
	}{
		{pledge.Path{Name: "/h", Letters: "r"}, pledge.Path{Name: "~/.ssh"}, `write "/h/u/.ssh"`},
		{pledge.Path{Name: "/h", Letters: "rw"}, pledge.Path{Name: "$HOME", Letters: "r"}, `write "/h/u"`},
		{pledge.Path{Name: "/h", Letters: "r"}, pledge.Path{Name: "/h/u/*.pem"}, "write the whole path of each file or directory"},
		{pledge.Path{Name: "/h", Letters: "r"}, pledge.Path{Name: "~/.ssh", Letters: "rw"}, ""},
		{pledge.Path{Name: "/usr", Letters: "r"}, pledge.Path{Name: "~/.ssh"}, ""},
		{pledge.Path{Name: "/h/u/w", Letters: "r"}, pledge.Path{Name: "~"}, ""},
		{pledge.Path{Name: "/h", Letters: "r"}, pledge.Path{Name: "a*b"}, ""},
		{pledge.Path{Name: "/h", Letters: "r"}, pledge.Path{Name: "../link"}, ""},
	} {
		place := machine()
		compiled, err := pledge.Compile(pledge.Spec{Unveil: []pledge.Path{c.live}}, pledge.Options{Lookup: place.Lookup})
		if err != nil {
			t.Fatal(err)
		}
		var hint string
		for _, found := range lint.DeadUnveils(&pledge.Spec{Unveil: []pledge.Path{c.live, c.dead}}, compiled, place) {
			hint += found.Hint
		}
		if hint != c.hint {
			t.Errorf("%v and %v: got the hint %q, want %q", c.live, c.dead, hint, c.hint)
		}
	}
}

func TestRealProfilesStillRun(t *testing.T) {
	dir := filepath.Join(testenv.Corpus(t), "sbpl")
	rows := strings.Split(strings.TrimSuffix(string(read(t, dir, "MANIFEST.tsv").Text), "\n"), "\n")[1:]
	if len(rows) < 100 {
		t.Fatalf("the corpus has only %d profiles", len(rows))
	}
	mac := lint.Place{Lookup: policy.ForeignMacOS, Dir: "/Users/alice/project", Variables: map[string]string{"HOME": "/Users/alice"}}
	for _, row := range rows {
		cells := strings.Split(row, "\t")
		if cells[5] == "broken" {
			continue
		}
		var sources []sbpl.Source
		for _, part := range append(strings.Fields(cells[6]), cells[0]) {
			sources = append(sources, read(t, dir, part))
		}
		var params map[string]string
		if err := json.Unmarshal([]byte(cells[7]), &params); err != nil {
			t.Fatal(err)
		}
		for system, place := range map[string]lint.Place{"macos": mac, "linux": machine()} {
			found := deadDenies(t, place, sbpl.Options{OS: system, Params: params}, sources...)
			// These three deny paths under /tmp and /var, and leave them open under /private.
			hasHole := system == "macos" && slices.Contains([]string{"blastshield/aws.sb", "blastshield/gcloud.sb", "blastshield/kubectl.sb"}, cells[0])
			if refused := len(found) > 0 && found[0].Severity == diag.Error; refused != hasHole {
				t.Errorf("%s on %s: refused is %v: %.1000v", cells[0], system, refused, fmt.Sprint(found))
			}
		}
	}
}
