// Bench measures what docs/performance.md publishes, and prints it as Markdown.
// "make bench" runs it from the top of the checkout.
//
// It starts a second copy of itself with no network but a loopback. That copy
// becomes an ordinary user and does the measuring, in a temporary folder.
package main

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"regexp"
	"time"
)

var (
	quick   = flag.Bool("quick", false, "run one round on small sizes, to see that everything works")
	only    = flag.String("only", "", "measure only the rows whose names match this `regexp`")
	page    = flag.String("write", "", "also put the tables between the markers of this `page`")
	account = flag.String("user", cmp.Or(os.Getenv("SUDO_USER"), "nobody"), "the `account` to measure as, when root starts the run")
	inside  = flag.String("inside", "", "for the second copy only: the temporary `folder`")
)

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	flag.Parse()
	run := start
	if *inside != "" {
		run = measureAll
	}
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

// start runs the second copy, and cleans up after it.
func start() error {
	if *page != "" && (*quick || *only != "") {
		return errors.New("-write publishes a whole run, so it cannot go with -quick or -only")
	}
	// An interrupt reaches the second copy too. This one stays to remove the folder.
	signal.Notify(make(chan os.Signal, 1), os.Interrupt)
	// Several sandboxes treat /tmp specially.
	dir, err := os.MkdirTemp("/var/tmp", "bench")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	cmd, err := offlineCopy(append([]string{"-inside", dir}, os.Args[1:]...))
	if err != nil {
		return err
	}
	var report bytes.Buffer
	cmd.Stdout, cmd.Stderr = io.MultiWriter(os.Stdout, &report), os.Stderr
	began := time.Now()
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("the run did not finish: %w", err)
	}
	log.Printf("the run took %s", time.Since(began).Round(time.Second))
	if *page == "" {
		return nil
	}
	return publish(*page, report.String())
}

func measureAll() error {
	rows, err := regexp.Compile(*only)
	if err != nil {
		return fmt.Errorf("-only: %w", err)
	}
	w, err := newWorkspace(*inside, rows)
	if err != nil {
		return err
	}
	for _, s := range []struct {
		name    string
		measure func() (string, error)
	}{{"peers", w.peersTable}, {"ratios", w.ratiosTable}, {"growth", w.growthTable}, {"machine", w.machine}} {
		text, err := s.measure()
		if err != nil {
			return err
		}
		fmt.Println(section(s.name, text))
	}
	return nil
}

// size is a job's size, which -quick makes a tenth.
func size(usual int) int {
	if *quick {
		return usual / 10
	}
	return usual
}
