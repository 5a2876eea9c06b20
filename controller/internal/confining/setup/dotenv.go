package setup

import (
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
)

// A dotenv is a closed file such as .env.production. If it is a link, places are its real places.
type dotenv struct {
	path   string
	places []string
}

// supplyDotenvPlaces finds where the closed .env files that are links lead.
func supplyDotenvPlaces(r Run, s *Supplied) error {
	var places []string
	for _, file := range r.closedDotenvs() {
		places = append(places, file.places...)
	}
	return s.add("DOTENV_PLACES", places...)
}

// supplyDotenvHidden lists the closed .env files. The user is told, as a build goes on without them.
func supplyDotenvHidden(r Run, s *Supplied) error {
	var hidden, names []string
	for _, file := range r.closedDotenvs() {
		hidden = append(hidden, policy.Resolve(file.path, true, host.Lookup).Path)
		names = append(names, strconv.Quote(strings.TrimPrefix(file.path, r.Dir+"/")))
	}
	if len(names) > 0 {
		s.DirNotes = append(s.DirNotes, "hiding "+strings.Join(names, ", ")+"; --allow-read FILE opens one")
	}
	return s.add("DOTENV_HIDDEN", hidden...)
}

func (r Run) closedDotenvs() (files []dotenv) {
	for _, entry := range r.project() {
		if entry.IsDir() || !namesDotenv(entry.Name()) || r.readable(entry.path()) {
			continue
		}
		file := dotenv{path: entry.path()}
		if entry.Type() == fs.ModeSymlink {
			if file.places = r.realPlaces(file.path); len(file.places) == 0 {
				continue
			}
			// A link to a folder is a venv. One to an example, or to a file that the user opened, stays open.
			target := file.places[len(file.places)-1]
			if info, err := os.Stat(target); err == nil && info.IsDir() || namesDotenv(target) && r.readable(target) {
				continue
			}
		}
		files = append(files, file)
	}
	return files
}

func namesDotenv(path string) bool {
	return strings.HasPrefix(strings.ToLower(filepath.Base(path))+".", ".env.")
}

func (r Run) readable(file string) bool {
	return r.Policy != nil && r.Policy.Judge(policy.Read, &policy.Subject{Path: file, Vnode: policy.RegularFile}).Verdict == policy.Allow
}
