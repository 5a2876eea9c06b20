package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
)

// A job is a command to time, with the means to tell that it did its work.
type job struct {
	name, dir string
	oneCore   bool
	setUp     func() error // Runs before the job's row. It may be nil.
	reset     func() error // Runs before each trial. It may be nil.
	argv      []string
	check     func(output string) error
}

// in returns the trial of a job in a sandbox.
func (j job) in(box sandbox) trial {
	argv := slices.Concat(box.prefix(j.dir), j.argv)
	if j.oneCore {
		argv = slices.Concat([]string{"taskset", "-c", "0"}, argv)
	}
	return func() (time.Duration, error) {
		if j.reset != nil {
			if err := j.reset(); err != nil {
				return 0, err
			}
		}
		began := time.Now()
		output, err := run(j.dir, argv...)
		took := time.Since(began)
		if err != nil {
			return 0, err
		}
		return took, j.check(output)
	}
}

// prepare sets the job up, and runs it once unconfined to fill the caches.
func (j job) prepare() error {
	if j.setUp != nil {
		if err := j.setUp(); err != nil {
			return fmt.Errorf("setting up %s: %w", j.name, err)
		}
	}
	if _, err := j.in(unconfined)(); err != nil {
		return fmt.Errorf("%s, unconfined: %w", j.name, err)
	}
	return nil
}

func prints(want string) func(string) error {
	return func(output string) error {
		if output != want {
			return fmt.Errorf("it printed %.200q, and should print %.200q", output, want)
		}
		return nil
	}
}

// printsAsAtFirst accepts the lines of the first run, which is unconfined, in any order.
func printsAsAtFirst() func(string) error {
	var first string
	return func(output string) error {
		sorted := strings.Join(slices.Sorted(strings.Lines(output)), "")
		if first == "" {
			first = sorted
		}
		return prints(first)(sorted)
	}
}

func (w *workspace) startUp() job {
	return job{name: "Start-up (`true`)", dir: w.project, argv: []string{"/bin/true"}, check: prints("")}
}

func (w *workspace) python() job {
	const program = "import asyncio, decimal, http.server, sqlite3, unittest; print(42)"
	return job{name: "Python, five big imports", dir: w.project, argv: []string{"python3", "-c", program}, check: prints("42\n")}
}

// goSource is the large tree, or a corner of it under -quick.
func (w *workspace) goSource() string {
	if *quick {
		return w.goRoot + "/src/syscall"
	}
	return w.goRoot + "/src"
}

func (w *workspace) grep(oneCore bool) job {
	name := "`grep -r`, all cores"
	if oneCore {
		name = "`grep -r`, one core"
	}
	return job{name: name, dir: w.project, oneCore: oneCore, argv: []string{"grep", "-r", "func Gettid", w.goSource()}, check: printsAsAtFirst()}
}

// inRepository returns the jobs that work in a git repository of Go's source.
func (w *workspace) inRepository() []job {
	// Old files let git trust its index. It reads again any that is as new as the index.
	const script = `cp -RL --preserve=timestamps "$0" src && chmod -R u+w src && cd src && git init -q &&
		git -c core.compression=0 add . && git -c gc.auto=0 -c maintenance.auto=false -c user.name=a -c user.email=a@example.org commit -qm all &&
		touch new && sync -f .`
	setUp := sync.OnceValue(func() error {
		_, err := run(w.large, "sh", "-c", script, w.goSource())
		return err
	})
	return []job{
		{name: "ripgrep", dir: w.large, setUp: setUp, argv: []string{"rg", "func Gettid", "src"}, check: printsAsAtFirst()},
		{name: "`git status`", dir: w.large, setUp: setUp, argv: []string{"git", "-C", "src", "status", "--short"}, check: prints("?? new\n")},
	}
}

// goBuild compiles Go's parser and printer anew, and links a program with them. The rest is cached.
func (w *workspace) goBuild() job {
	const program = `package main
import ("go/format"; "os")
func main() { text, _ := format.Source([]byte("package   built")); os.Stdout.Write(text) }`
	// The compiler's -D changes nothing here but the key in the build cache.
	const script = `export GOCACHE="$PWD/go-cache" GOTMPDIR="$PWD/tmp" TMPDIR="$PWD/tmp" CGO_ENABLED=0 GOTOOLCHAIN=local
exec go build -v -buildvcs=false -gcflags="go/...=-D=/$(cat build-number)" -o built main.go 2>&1`
	dir := w.project
	return job{
		name: "`go build`", dir: dir, argv: []string{"sh", "build.sh"},
		setUp: func() error { return errors.Join(write(dir+"/main.go", program), write(dir+"/build.sh", script)) },
		reset: func() error {
			w.builds++
			return errors.Join(os.RemoveAll(dir+"/built"), write(dir+"/build-number", fmt.Sprint(w.builds)))
		},
		check: func(output string) error {
			if !strings.Contains(output, "go/parser\n") {
				return fmt.Errorf("it did not compile go/parser: %.200q", output)
			}
			printed, err := run(dir, dir+"/built")
			return errors.Join(err, prints("package built\n")(printed))
		},
	}
}

// npmInstall packs local packages, and unpacks them into node_modules.
func (w *workspace) npmInstall() job {
	const files = 25
	packages, app := size(20), w.project+"/app"
	return job{
		name: "`npm install`", dir: w.project,
		argv: []string{"env", "TMPDIR=" + w.project + "/tmp", "npm", "install", "--prefix", app, "--cache", app + "/cache",
			"--install-links", "--offline", "--no-audit", "--no-fund", "--no-update-notifier", "--no-package-lock"},
		setUp: func() (err error) {
			var dependencies []string
			for p := range packages {
				dir := fmt.Sprintf("%s/packages/p%d", w.project, p)
				dependencies = append(dependencies, fmt.Sprintf(`"p%d": "file:../packages/p%[1]d"`, p))
				err = errors.Join(err, write(dir+"/package.json", fmt.Sprintf(`{"name": "p%d", "version": "1.0.0"}`, p)))
				for f := range files {
					err = errors.Join(err, write(fmt.Sprintf("%s/lib/%d.js", dir, f), strings.Repeat("exports.answer = 42;\n", 100)))
				}
			}
			return errors.Join(err, write(app+"/package.json", `{"dependencies": {`+strings.Join(dependencies, ",")+`}}`))
		},
		reset: func() error { return errors.Join(os.RemoveAll(app+"/node_modules"), os.RemoveAll(app+"/cache")) },
		check: func(string) error {
			installed, err := filepath.Glob(app + "/node_modules/*/lib/*.js")
			if len(installed) != packages*files {
				return fmt.Errorf("it installed %d files of %d", len(installed), packages*files)
			}
			return err
		},
	}
}
