package registry

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/signing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// signer makes a fresh working directory with the program "tool", and "home" with the trusted key "me".
func signer(t *testing.T) InstallOptions {
	t.Chdir(t.TempDir())
	t.Setenv("SANDWITNESS_HOME", "home")
	t.Setenv(passwordEnv, "")
	must(t, os.WriteFile("tool", []byte("code"), 0o700))
	_, err := GenerateKey(t.Context(), "me")
	must(t, err)
	_, err = Trust(t.Context(), "me", "")
	must(t, err)
	return InstallOptions{SignOptions: SignOptions{Path: "tool", Identity: "me"}}
}

func opened(t *testing.T, options InstallOptions) *Runner {
	t.Helper()
	status, err := Install(t.Context(), options)
	must(t, err)
	index, err := Load()
	must(t, err)
	runner, err := index.Open(status.Record)
	must(t, err)
	return runner
}

func TestSweepSparesWhatIsNotOurs(t *testing.T) {
	options := signer(t)
	must(t, os.MkdirAll("home/tmp/2024", 0o700))
	must(t, os.WriteFile("home/tmp/notes", nil, 0o600))
	opened(t, options)
	for _, path := range []string{"home/tmp/2024", "home/tmp/notes"} {
		if _, err := os.Stat(path); err != nil {
			t.Error(err)
		}
	}
}

func TestEachLaunchAsksForTrustAgain(t *testing.T) {
	runner := opened(t, signer(t))
	_, err := Distrust(t.Context(), "me")
	must(t, err)
	if _, _, err := runner.Stage(); envelope.OutcomeOf(err) != envelope.RunnerUntrusted {
		t.Errorf("got %v, want it untrusted", err)
	}
}

// Many policies let a confined program read and write the temporary directory.
func TestNothingPassesThroughTheTemporaryDirectory(t *testing.T) {
	options, temporary, long := signer(t), t.TempDir(), time.Unix(1e9, 0)
	t.Setenv("TMPDIR", temporary)
	for name, write := range map[string]func() error{
		"key":      func() error { _, err := GenerateKey(t.Context(), "other"); return err },
		"registry": func() error { _, err := Trust(t.Context(), "me", ""); return err },
		"seal":     func() error { _, err := Sign(t.Context(), options.SignOptions); return err },
	} {
		must(t, os.Chtimes(temporary, long, long))
		must(t, write())
		info, err := os.Stat(temporary)
		must(t, err)
		if !info.ModTime().Equal(long) {
			t.Errorf("writing the %s made a file there", name)
		}
	}
}

func TestWhatOthersCanWriteIsRefused(t *testing.T) {
	stage := func(_ *testing.T, r *Runner) error { _, _, err := r.Stage(); return err }
	trust := func(t *testing.T, _ *Runner) error { _, err := Trust(t.Context(), "me", ""); return err }
	sign := func(t *testing.T, _ *Runner) error {
		_, err := Sign(t.Context(), SignOptions{Path: "tool", Identity: "me"})
		return err
	}
	for path, use := range map[string]func(*testing.T, *Runner) error{
		"home": stage, "home/registry.json": stage, "home/tmp": stage,
		"home/keys": trust, "home/keys/me.pub": trust, "home/keys/me.key": sign,
	} {
		t.Run(path, func(t *testing.T) {
			runner := opened(t, signer(t))
			must(t, os.Chmod(path, 0o777))
			refused(t, use(t, runner), "other users can change")
		})
	}
}

func TestFilesArePrivateUnderAnyUmask(t *testing.T) {
	defer syscall.Umask(syscall.Umask(0))
	options := signer(t)
	must(t, os.Chmod("home/registry.json", 0o664))
	opened(t, options)
	for _, path := range []string{"home", "home/registry.json", "home/keys", "home/keys/me.key", "home/runners", "home/tmp"} {
		info, err := os.Stat(path)
		must(t, err)
		if info.Mode()&0o077 != 0 {
			t.Errorf("%s has the mode %v", path, info.Mode())
		}
	}
}

func TestNeitherHalfOfAKeyIsReplaced(t *testing.T) {
	for _, moved := range []string{"me.key", "me.pub"} {
		signer(t)
		must(t, os.Rename("home/keys/"+moved, moved))
		_, err := GenerateKey(t.Context(), "me")
		refused(t, err, "already exists")
		if _, err := os.Stat("home/keys/" + moved); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a new %s was made", moved)
		}
	}
}

func TestConcurrentChangesLoseNothing(t *testing.T) {
	signer(t)
	var group sync.WaitGroup
	winners := make(chan *KeyPair, 8)
	for i := range cap(winners) {
		group.Go(func() {
			if pair, err := GenerateKey(t.Context(), "contested"); err == nil {
				winners <- pair
			}
			name := fmt.Sprint("key", i)
			_, generated := GenerateKey(t.Context(), name)
			_, trusted := Trust(t.Context(), name, "")
			if err := errors.Join(generated, trusted); err != nil {
				t.Error(err)
			}
		})
	}
	_, err := Distrust(t.Context(), "me")
	group.Wait()
	must(t, err)
	index, err := Load()
	must(t, err)
	if len(index.Trusted) != cap(winners) || len(winners) != 1 {
		t.Fatalf("%d made the contested key, and these are trusted: %v", len(winners), index.Trusted)
	}
	secret, err := secretKey("contested")
	must(t, err)
	if got, want := secret.Public().String(), (<-winners).Key.String(); got != want {
		t.Errorf("the stored key is %s, and the reported one %s", got, want)
	}
}

// The key of all zeros, which such an entry would have, accepts signatures that anyone can make.
func TestATrustedEntryNeedsItsKey(t *testing.T) {
	signer(t)
	for _, entry := range []string{`{"name": "me", "key_id": "0000000000000000"}`, `{"name": "me", "public_key": null}`, `null`} {
		must(t, os.WriteFile("home/registry.json", []byte(`{"schema_version": 1, "trusted_keys": [`+entry+`]}`), 0o600))
		_, err := Load()
		refused(t, err, "is damaged")
	}
}

func TestAFileNameMustSurviveJSON(t *testing.T) {
	options := signer(t)
	options.Path, options.ServiceName = "caf\xe9", "cafe"
	if err := os.Rename("tool", options.Path); err != nil {
		t.Skipf("this file system has no such names: %v", err)
	}
	_, err := Install(t.Context(), options)
	refused(t, err, "not UTF-8")
}

func TestANameMeansOneRunner(t *testing.T) {
	options := signer(t)
	id := opened(t, options).ID
	_, err := Remove(t.Context(), Selector{ID: id})
	must(t, err)
	namesake := options
	namesake.ServiceName = id
	opened(t, namesake)
	_, err = Install(t.Context(), options)
	refused(t, err, "already installed")
}

func TestACertificateIsNeverIgnored(t *testing.T) {
	_, err := Sign(t.Context(), signer(t).SignOptions)
	must(t, err)
	must(t, os.WriteFile("codesign", []byte("#!/bin/sh\necho \"$@\" >&2; exit 1\n"), 0o700))
	options := InstallOptions{SignOptions: SignOptions{Path: "tool", Codesign: &signing.Codesign{Program: "./codesign", Identity: "Certificate"}}}
	_, err = Install(t.Context(), options)
	refused(t, err, "--codesign-identity needs")
	options.AllowAdHoc = true
	_, err = Install(t.Context(), options)
	refused(t, err, "--sign Certificate")
}

func TestASealMustBeAFile(t *testing.T) {
	for _, name := range []string{"tool.manifest.json", "tool.manifest.json.minisig"} {
		_, err := Sign(t.Context(), signer(t).SignOptions)
		must(t, err)
		must(t, os.Remove(name))
		must(t, syscall.Mkfifo(name, 0o600))
		_, err = Install(t.Context(), InstallOptions{SignOptions: SignOptions{Path: "tool"}})
		refused(t, err, "not a regular file")
	}
}

// On macOS every user is in the group staff.
func TestAHomeThatASharedGroupCanWriteIsRefused(t *testing.T) {
	signer(t)
	groups, err := os.Getgroups()
	must(t, err)
	// Root may give a file to any group, and others to one of their own.
	if !slices.ContainsFunc(append(groups, 1), func(gid int) bool { return gid != os.Geteuid() && os.Chown("home", -1, gid) == nil }) {
		t.Skip("this user is in no shared group")
	}
	must(t, os.Chmod("home", 0o770))
	_, err = Load()
	refused(t, err, "other users can change")
}
