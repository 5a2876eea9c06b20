package registry

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/signing"
)

// InstallOptions say what to install. With an identity, entitlements or a certificate the
// copy is signed anew; otherwise the seal beside the runner is used.
type InstallOptions struct {
	SignOptions
	AllowAdHoc  bool
	ServiceName string
	// Env holds entries of the form NAME=VALUE.
	Env []string
	// Reserved are the names of the built-in runners.
	Reserved []string
}

// Install copies a runner into the store and records it. It executes nothing of it.
func Install(ctx context.Context, options InstallOptions) (*Status, error) {
	if err := checkEnv(options.Env); err != nil {
		return nil, err
	}
	source, err := filepath.Abs(options.Path)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(source); err != nil {
		return nil, envelope.NotFound.Errorf("there is no runner to install: %w", err)
	}
	if name := filepath.Base(source); !utf8.ValidString(name) {
		return nil, fmt.Errorf("the name %q is not UTF-8", name)
	}
	dir, discard, err := workspace()
	if err != nil {
		return nil, err
	}
	defer discard()
	record := Record{FileName: filepath.Base(source), Env: envelope.List(options.Env)}
	staged := filepath.Join(dir, "new", record.FileName)
	seal, err := options.stage(ctx, source, staged)
	if err != nil {
		return nil, err
	}

	var installed *Registry
	err = update(ctx, func(r *Registry) error {
		// Under the lock, so that a key removed meanwhile does not count.
		manifest, signer, err := r.verify(seal)
		if err != nil {
			return notTrusted(source, err)
		}
		record.ServiceName, record.Kind = cmp.Or(options.ServiceName, manifest.Identifier), manifest.Kind
		record.ManifestSHA256, record.Signer = sum(seal.Manifest), signer
		record.ID, installed = record.digest(), r
		if err := r.checkFree(record, options.Reserved); err != nil {
			return err
		}
		return r.moveIn(record, filepath.Dir(staged))
	})
	if err != nil {
		return nil, err
	}
	return installed.Status(record)
}

func notTrusted(source string, cause error) error {
	if errors.Is(cause, signing.ErrMismatch) {
		cause = fmt.Errorf("%w\nhint: if you changed it yourself, sign it again", cause)
	}
	return envelope.RunnerUntrusted.Errorf("%s is not trusted: %w", source, cause)
}

// stage leaves a copy of the runner and its seal at staged.
func (o InstallOptions) stage(ctx context.Context, source, staged string) (signing.Seal, error) {
	seal, err := signing.ReadSeal(source)
	certified := o.Codesign != nil && o.Codesign.Identity != ""
	needsNewSeal := o.Entitlements != "" || certified || errors.Is(err, fs.ErrNotExist)
	switch {
	case o.Identity != "", needsNewSeal && o.AllowAdHoc:
		return o.signCopy(ctx, source, staged)
	case o.Entitlements != "":
		return seal, errors.New("--entitlements needs --identity or --allow-adhoc\nhint: a runner has exactly the entitlements that it is signed with")
	case certified:
		return seal, errors.New("--codesign-identity needs --identity or --allow-adhoc\nhint: codesign changes the files, so the manifest must be made anew")
	case err != nil && !needsNewSeal:
		return seal, err
	case seal.Signature == nil && !o.AllowAdHoc:
		return seal, notTrusted(source, errors.New("it is not signed\nhint: sign it with --identity KEY, or pin it by hash only with --allow-adhoc"))
	}
	r, err := Load()
	if err != nil {
		return seal, err
	}
	manifest, _, err := r.verify(seal)
	if err == nil {
		err = manifest.Copy(source, staged)
	}
	if err != nil {
		return seal, notTrusted(source, err)
	}
	if err := o.checkKind(manifest); err != nil {
		return seal, err
	}
	return seal, seal.Write(staged)
}

// signCopy signs the copy, because codesign changes what it signs.
func (o InstallOptions) signCopy(ctx context.Context, source, staged string) (signing.Seal, error) {
	manifest, err := signing.Describe(source, nil)
	if err != nil {
		return signing.Seal{}, err
	}
	if err := manifest.Copy(source, staged); err != nil {
		return signing.Seal{}, err
	}
	o.Path = staged
	if _, err := Sign(ctx, o.SignOptions); err != nil {
		return signing.Seal{}, err
	}
	return signing.ReadSeal(staged)
}

// checkFree lets the very same runner be installed again, which repairs its files.
func (r *Registry) checkFree(record Record, reserved []string) error {
	name := record.ServiceName
	if err := checkName("service name", name); err != nil {
		return fmt.Errorf("%w\nhint: choose one with --service-name", err)
	}
	if slices.Contains(reserved, name) {
		return fmt.Errorf("%q is the name of a built-in runner\nhint: choose another with --service-name", name)
	}
	// --runner takes either name, so neither may be one of another runner's.
	for _, other := range r.Runners {
		for _, name := range []string{name, record.ID} {
			if other.ID != record.ID && (Selector{Name: name}).matches(other) {
				return fmt.Errorf("a different runner is already installed as %q\nhint: remove it first with \"sandwitness runner remove\", or choose another --service-name", name)
			}
		}
	}
	return nil
}

// moveIn puts the files in the store. Until the index is saved, nothing refers to them.
func (r *Registry) moveIn(record Record, staged string) error {
	if _, err := subdir("runners"); err != nil {
		return err
	}
	if _, err := r.Status(record); err != nil {
		if err := os.RemoveAll(r.dir(record)); err != nil {
			return err
		}
		if err := os.Rename(staged, r.dir(record)); err != nil {
			return err
		}
	}
	r.Runners = append(slices.DeleteFunc(r.Runners, Selector{ID: record.ID}.matches), record)
	return nil
}

func checkEnv(env []string) error {
	valid := regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*=`)
	for _, entry := range env {
		if !valid.MatchString(entry) || !utf8.ValidString(entry) {
			return fmt.Errorf("--env takes NAME=VALUE in UTF-8, not %q", entry)
		}
		if strings.HasPrefix(entry, "SANDWITNESS_") || strings.HasPrefix(entry, "PLUGIN_") {
			return fmt.Errorf("--env cannot set %q: names that start with SANDWITNESS_ or PLUGIN_ belong to the protocol", entry)
		}
	}
	return nil
}
