package main

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/sandwitness/sandwitness/internal/version"
	"github.com/sandwitness/sandwitness/signing"
)

const (
	binDir    = "bin"
	checksums = "SHA256SUMS"
)

var (
	programs = []string{"./controller/cmd/...", "./runners/cmd/..."}
	// These keep their places, so that the relative paths in them hold. A name that is missing is an error.
	shipped = []string{
		"CHANGELOG.md", "CONTRIBUTING.md", "LICENSE", "README.md", "SECURITY.md", "docs", "docs/envelope.schema.json",
		"specimens/apps", "specimens/examples", "specimens/specimen.schema.json",
		"runners/cmd/sandwitness-runner-debuggable/entitlements.plist", "proto/sandwitness/runner/v1/runner.proto",
	}
)

// A target is a system and an architecture, as Go names them.
type target struct{ os, arch string }

func (t target) name() string { return "sandwitness-" + version.Version + "-" + t.os + "-" + t.arch }

// env also pins the instruction sets, which a builder may have raised for their own machine.
func (t target) env() []string {
	return []string{"GOOS=" + t.os, "GOARCH=" + t.arch, "CGO_ENABLED=0", "GOAMD64=v1", "GOARM64=v8.0"}
}

// release writes to dir an archive for each OS/ARCH, and their checksums.
func release(dir string, targets []string, date time.Time) error {
	common, err := helpFiles(date)
	if err != nil {
		return err
	}
	for _, name := range shipped {
		if err := common.read(name); err != nil {
			return err
		}
	}
	archives := tree{}
	for _, name := range targets {
		var t target
		t.os, t.arch, _ = strings.Cut(name, "/")
		files, err := t.build()
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		maps.Copy(files, common)
		if archives[t.name()+".tar.gz"], err = files.archive(t.name(), date); err != nil {
			return err
		}
		fmt.Println("built", name)
	}
	var sums []byte
	for _, name := range slices.Sorted(maps.Keys(archives)) {
		sums = fmt.Appendf(sums, "%x  %s\n", sha256.Sum256(archives[name]), name)
	}
	archives[checksums] = sums
	return archives.install(dir)
}

// build returns the files that differ between targets.
func (t target) build() (tree, error) {
	dir, err := os.MkdirTemp("", "dist")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	// A stamp from git would make a checkout and an export of it give different bytes.
	build := []string{"build", "-trimpath", "-buildvcs=false", "-o", dir + string(filepath.Separator)}
	if t.os == "linux" {
		// As in the Makefile, these start at the entry points of internal/startup.
		build = append(build, "-ldflags=./controller/cmd/...=-E=sandwitness_entry", "-ldflags=./runners/cmd/sandwitness-exec=-E=sandwitness_twin_entry")
	}
	if _, err := goTool(t.env(), append(build, programs...)...); err != nil {
		return nil, err
	}
	var signer *signing.Codesign
	if t.os == "darwin" && runtime.GOOS == "darwin" {
		signer = &signing.Codesign{Identity: os.Getenv("IDENTITY")}
	}
	files, err := t.seal(dir, signer)
	if err != nil {
		return nil, err
	}
	files["THIRD-PARTY-NOTICES"], err = notices(t)
	return files, err
}
