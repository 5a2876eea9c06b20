package main

import (
	"cmp"
	"fmt"
	"log"
	"slices"
	"strings"
	"time"
)

// wanted reports whether -only chooses a row, and says that the row begins.
func (w *workspace) wanted(row string) bool {
	if !w.rows.MatchString(row) {
		return false
	}
	log.Print(time.Now().Format(time.TimeOnly), " ", row)
	return true
}

// peersTable times each job in each sandbox. A peer that fails gets a dash and a note.
func (w *workspace) peersTable() (string, error) {
	peers, err := w.peers()
	if err != nil {
		return "", err
	}
	required := []sandbox{unconfined, w.ours("Sandwitness", usualProfile), w.ours("Sandwitness, contents only", contentsProfile)}
	boxes := slices.Concat(required, peers)

	header, notes := []string{"Median time in ms"}, ""
	unusable := make([]error, len(boxes))
	for i, box := range boxes {
		header = append(header, box.name)
		if unusable[i] = cmp.Or(w.checkPolicy(box, w.project), w.checkPolicy(box, w.large)); unusable[i] == nil {
			w.noteVersion(box)
			continue
		}
		if i < len(required) {
			return "", fmt.Errorf("%s: %w", box.name, unusable[i])
		}
		notes += note(box.name+" was not measured", unusable[i])
		log.Printf("%s: %v", box.name, unusable[i])
	}

	var rows [][]string
	for _, j := range slices.Concat([]job{w.startUp(), w.python(), w.grep(true), w.grep(false)}, w.inRepository(), []job{w.goBuild(), w.npmInstall()}) {
		if !w.wanted(j.name) {
			continue
		}
		if err := j.prepare(); err != nil {
			return "", err
		}
		trials := make([]trial, len(boxes))
		for i, box := range boxes {
			if trials[i] = j.in(box); unusable[i] != nil {
				trials[i] = func() (time.Duration, error) { return 0, unusable[i] }
			}
		}
		row := []string{j.name}
		for i, r := range takeTurns(rowTime, trials...) {
			cell := "–"
			switch {
			case r.err == nil:
				cell = milliseconds(r.median)
			case i < len(required):
				return "", fmt.Errorf("%s, %s: %w", j.name, boxes[i].name, r.err)
			case unusable[i] == nil:
				notes += note(j.name+" failed under "+boxes[i].name, r.err)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return table(header, rows) + notes, nil
}

func (w *workspace) noteVersion(box sandbox) {
	if prefix := box.prefix(w.project); len(prefix) > 0 && !strings.Contains(box.name, ",") { // A comma marks a tool's second column.
		output, _ := run(w.project, prefix[0], "--version") // A tool that gives no version is listed without one.
		w.versions = append(w.versions, strings.TrimSpace(box.name+" "+versionNumber.FindString(output)))
	}
}
