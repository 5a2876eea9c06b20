package registry

import (
	"cmp"
	"errors"
	"path/filepath"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/signing"
)

// A Runner is an installed runner whose manifest is verified. Its files are not yet.
type Runner struct {
	Record
	// Path is the binary or bundle in the store.
	Path string `json:"path"`
	// SignedBy is the signer's name and key ID, or [AdHoc].
	SignedBy string            `json:"signed_by"`
	Manifest *signing.Manifest `json:"manifest"`
}

func (r Record) untrusted(cause error) error {
	return envelope.RunnerUntrusted.Errorf("runner %q is not trusted: %w", r.ServiceName, cause)
}

// Open verifies a runner's manifest against its record and the trusted keys.
func (r *Registry) Open(record Record) (*Runner, error) {
	if record.ID != record.digest() {
		return nil, record.untrusted(errors.New("its record has changed since it was installed"))
	}
	runner := &Runner{Record: record, Path: filepath.Join(r.dir(record), record.FileName)}
	seal, err := signing.ReadSeal(runner.Path)
	if err != nil {
		return nil, record.untrusted(err)
	}
	if sum(seal.Manifest) != record.ManifestSHA256 {
		return nil, record.untrusted(errors.New("its manifest has changed since it was installed"))
	}
	var signer string
	if runner.Manifest, signer, err = r.verify(seal); err != nil {
		return nil, record.untrusted(err)
	}
	if signer != record.Signer {
		return nil, record.untrusted(errors.New("its signature was removed or replaced since it was installed"))
	}
	runner.SignedBy = r.label(signer)
	return runner, nil
}

// verify returns a seal's manifest, and what a record holds of its signer.
func (r *Registry) verify(seal signing.Seal) (*signing.Manifest, string, error) {
	if seal.Signature == nil {
		manifest, err := seal.Unverified()
		return manifest, AdHoc, err
	}
	manifest, key, err := seal.Verify(envelope.Map(r.Trusted, func(t TrustedKey) signing.PublicKey { return t.Key }))
	return manifest, key.String(), err
}

// Stage makes a private, verified copy of the runner, and returns its program and
// a function that removes it. Running the store's files would leave a gap between
// the check and the use, and an interpreter opens its files long after it starts.
func (r *Runner) Stage() (program string, discard func(), err error) {
	// One command can launch a runner many times, and a key can be removed between them.
	current, err := Load()
	if err != nil {
		return "", nil, err
	}
	if _, err := current.Open(r.Record); err != nil {
		return "", nil, err
	}
	dir, discard, err := workspace()
	if err != nil {
		return "", nil, envelope.RunnerFailed.Errorf("cannot copy runner %q: %w", r.ServiceName, err)
	}
	staged := filepath.Join(dir, r.FileName)
	if err := r.Manifest.Copy(r.Path, staged); err != nil {
		discard()
		if damage := r.Manifest.Check(r.Path); damage == nil && !errors.Is(err, signing.ErrMismatch) {
			return "", nil, envelope.RunnerFailed.Errorf("cannot copy runner %q: %w", r.ServiceName, err)
		}
		return "", nil, r.untrusted(err)
	}
	return filepath.Join(staged, r.Manifest.Executable), discard, nil
}

// A Status is a runner's record, and whether it would be allowed to start.
type Status struct {
	Record
	Valid bool          `json:"valid"`
	Error envelope.Text `json:"error"`
	// The rest are null unless the manifest is verified.
	Path         envelope.Text        `json:"path"`
	SignedBy     envelope.Text        `json:"signed_by"`
	Entitlements signing.Entitlements `json:"entitlements"`
}

// Status checks a runner's manifest and files, and executes nothing.
func (r *Registry) Status(record Record) (*Status, error) {
	status := &Status{Record: record}
	runner, err := r.Open(record)
	if err == nil {
		status.Path, status.SignedBy = envelope.Text(runner.Path), envelope.Text(runner.SignedBy)
		status.Entitlements = runner.Manifest.Entitlements
		if err = runner.Manifest.Check(runner.Path); err != nil {
			err = record.untrusted(err)
		}
	}
	status.Valid, status.Error = err == nil, envelope.ErrorText(err)
	return status, err
}

// A Survey is the status of some runners.
type Survey struct {
	Runners []*Status `json:"runners"`
}

// Survey checks the given runners. The error is that of the first which is not valid.
func (r *Registry) Survey(records []Record) (*Survey, error) {
	var first error
	statuses := envelope.Map(records, func(record Record) *Status {
		status, err := r.Status(record)
		first = cmp.Or(first, err)
		return status
	})
	return &Survey{Runners: statuses}, first
}
