package registry

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/internal/spelling"
	"github.com/sandwitness/sandwitness/signing"
)

// AdHoc stands for the signer of a runner that is pinned by hash only.
const AdHoc = "ad hoc"

// A Record is the registry's entry for one runner.
type Record struct {
	ID          string       `json:"id"`
	ServiceName string       `json:"service_name"`
	Kind        signing.Kind `json:"kind"`
	// FileName is the runner's name in the store.
	FileName       string `json:"file_name"`
	ManifestSHA256 string `json:"manifest_sha256"`
	// Signer is a public key, or [AdHoc].
	Signer string   `json:"signer"`
	Env    []string `json:"env"`
}

// digest is what a record's ID must be, so that an edit to the record shows.
func (r Record) digest() string {
	fields := append([]string{r.ServiceName, string(r.Kind), r.FileName, r.ManifestSHA256, r.Signer}, r.Env...)
	return "runner-" + sum(fmt.Appendf(nil, "%q", fields))[:16]
}

func sum(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// A Selector picks the runner that matches all of its fields that are set.
type Selector struct {
	ID, ServiceName string
	// Name is either of the two.
	Name string
	Kind signing.Kind
}

func (s Selector) matches(r Record) bool {
	return (s.ID == "" || s.ID == r.ID) && (s.ServiceName == "" || s.ServiceName == r.ServiceName) &&
		(s.Name == "" || s.Name == r.ID || s.Name == r.ServiceName) && (s.Kind == "" || s.Kind == r.Kind)
}

// Find returns the one runner that the selector picks.
func (r *Registry) Find(s Selector) (Record, error) {
	var found []Record
	var names, all []string
	for _, record := range r.Runners {
		all = append(all, record.ServiceName)
		if s.matches(record) {
			found, names = append(found, record), append(names, record.ServiceName)
		}
	}
	if len(found) == 1 {
		return found[0], nil
	} else if len(found) > 1 {
		return Record{}, fmt.Errorf("several installed runners fit: %s\nhint: name one with runner.service or --runner", strings.Join(names, ", "))
	}
	wanted := strings.TrimSpace(string(s.Kind) + " runner")
	for _, name := range []string{s.Name, s.ID, s.ServiceName} {
		if name != "" {
			wanted += fmt.Sprintf(" %q", name)
		}
	}
	hint := `"sandwitness runner list" shows those that are`
	if name := s.Name + s.ServiceName; name != "" && !slices.Contains(all, name) {
		if nearest := spelling.Nearest(name, all); nearest != "" {
			hint = fmt.Sprintf("did you mean %q?", nearest)
		}
	}
	return Record{}, envelope.NotFound.Errorf("no %s is installed\nhint: %s", wanted, hint)
}

// Remove uninstalls a runner. It needs no trust, so a damaged one can go.
func Remove(ctx context.Context, s Selector) (*Record, error) {
	trash, discard, err := workspace()
	if err != nil {
		return nil, err
	}
	defer discard()
	var record Record
	err = update(ctx, func(r *Registry) (err error) {
		record, err = r.Find(s)
		r.Runners = slices.DeleteFunc(r.Runners, s.matches)
		return err
	})
	if err != nil {
		return nil, err
	}
	// The files go only after the record has, and not if it was installed again meanwhile.
	return &record, update(context.WithoutCancel(ctx), func(r *Registry) error {
		if slices.ContainsFunc(r.Runners, Selector{ID: record.ID}.matches) {
			return nil
		}
		if err := os.Rename(r.dir(record), filepath.Join(trash, "removed")); !errors.Is(err, os.ErrNotExist) {
			return err
		}
		return nil
	})
}

// dir stays within the store, whatever a damaged record holds.
func (r *Registry) dir(record Record) string {
	return filepath.Join(r.home, "runners", "runner-"+filepath.Base(strings.TrimPrefix(record.ID, "runner-")))
}
