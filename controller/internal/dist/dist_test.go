package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sandwitness/sandwitness/internal/testenv"
	"github.com/sandwitness/sandwitness/signing"
)

var date = time.Unix(1700000000, 0).UTC()

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestArchiveIsOrderedAndAnonymous(t *testing.T) {
	files := tree{"bin/tool": []byte("elf"), "a/demo.sh": []byte("sh"), "LICENSE": []byte("text")}
	reader := tar.NewReader(must(gzip.NewReader(bytes.NewReader(must(files.archive("top", date))))))
	var got []string
	for {
		h, err := reader.Next()
		if errors.Is(err, io.EOF) {
			break
		}
		if h = must(h, err); !h.ModTime.Equal(date) || h.Uid != 0 || h.Uname != "" {
			t.Errorf("the header tells of this machine: %+v", h)
		}
		got = append(got, fmt.Sprintf("%s %o %s", h.Name, h.Mode, must(io.ReadAll(reader))))
	}
	want := []string{"top/ 755 ", "top/LICENSE 644 text", "top/a/ 755 ", "top/a/demo.sh 755 sh", "top/bin/ 755 ", "top/bin/tool 755 elf"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestTheShippedManualLinksOnlyToShippedFiles(t *testing.T) {
	t.Chdir(testenv.Root())
	files := tree{}
	for _, name := range shipped {
		if err := files.read(name); err != nil {
			t.Fatal(err)
		}
	}
	unpacked := t.TempDir()
	if err := files.install(unpacked); err != nil {
		t.Fatal(err)
	}
	relativeLink := regexp.MustCompile(`\]\(([\w./-]+)[#)]`)
	for name, text := range files {
		for _, link := range relativeLink.FindAllStringSubmatch(string(text), -1) {
			if _, err := os.Stat(filepath.Join(unpacked, filepath.Dir(name), link[1])); err != nil && filepath.Ext(name) == ".md" {
				t.Errorf("%s links to %s, which an archive lacks", name, link[1])
			}
		}
	}
}

func TestProgramsLinkNoManualGenerator(t *testing.T) {
	t.Chdir(testenv.Root())
	linked := string(must(goTool(nil, append([]string{"list", "-deps"}, programs...)...)))
	if !strings.Contains(linked, "spf13/cobra\n") || strings.Contains(linked, "md2man") {
		t.Error(linked)
	}
}

func TestNotices(t *testing.T) {
	root := t.TempDir()
	files := tree{"LICENSE": []byte("above"), "m/LICENSE": []byte("own"), "m/a/NOTICE.txt": []byte("borrowed"), "m/b/LICENSE": []byte("unlinked"), "bare/x.go": nil}
	if err := files.install(root); err != nil {
		t.Fatal(err)
	}
	linked := func(module, dir string) (p goPackage) {
		listing := fmt.Sprintf(`{"Dir": %q, "Module": {"Path": %q, "Version": "v1", "Dir": %q}}`, filepath.Join(root, dir), module, filepath.Join(root, module))
		return must(p, json.Unmarshal([]byte(listing), &p))
	}
	want := tree{"m@v1/LICENSE": []byte("own"), "m@v1/a/NOTICE.txt": []byte("borrowed")}
	if diff := cmp.Diff(want, must(linked("m", "m/a").notices())); diff != "" {
		t.Error(diff)
	}
	if _, err := linked("bare", "bare").notices(); err == nil || !strings.Contains(err.Error(), "bare@v1 has no licence") {
		t.Errorf("a module with no licence gave %v", err)
	}
}

const (
	jit = `<plist><dict><key>jit</key><true/></dict></plist>`
	// Like codesign it changes the file, and shows what it was last given.
	fakeCodesign = `#!/bin/sh
for file; do :; done
case $1 in
--force) echo signed >>"$file"; if [ "$6" = --entitlements ]; then cp "$7" held; else : >held; fi ;;
*) cat held ;;
esac`
)

func TestManifest(t *testing.T) {
	describe := func(name, content string, signed bool, entitlements signing.Entitlements) binary {
		return binary{"bin/" + name, fmt.Sprintf("%x", sha256.Sum256([]byte(content))), entitlements, signed}
	}
	none, held := signing.Entitlements{}, signing.Entitlements{"jit": {Flag: true}}
	for name, test := range map[string]struct {
		codesign, runner string
		want             []binary
		note, err        string
	}{
		"cross-built": {runner: jit, note: unsignedNote, want: []binary{
			describe("sandwitness", "x", false, none), describe("sandwitness-runner-a", jit, false, held),
		}},
		"signed": {codesign: fakeCodesign, runner: jit, want: []binary{
			describe("sandwitness", "x", false, none), describe("sandwitness-runner-a", jit+"signed\n", true, held),
		}},
		"lost in signing": {codesign: "#!/bin/sh\n", runner: jit, err: "its signature does not hold"},
		"not compiled in": {runner: "x", err: "does not embed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			checkout := tree{
				"out/sandwitness": []byte("x"), "out/sandwitness-runner-a": []byte(test.runner),
				"runners/cmd/sandwitness-runner-a/entitlements.plist": []byte(jit),
			}
			if err := errors.Join(checkout.install("."), os.WriteFile("codesign", []byte(test.codesign), 0o700)); err != nil {
				t.Fatal(err)
			}
			var signer *signing.Codesign
			if test.codesign != "" {
				signer = &signing.Codesign{Program: "./codesign"}
			}
			files, err := target{"darwin", "arm64"}.seal("out", signer)
			if test.err != "" {
				if err == nil || !strings.Contains(err.Error(), test.err) {
					t.Errorf("got %v, want %q", err, test.err)
				}
				return
			}
			var got manifest
			if err := json.Unmarshal(must(files, err)["manifest.json"], &got); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(test.want, got.Binaries); diff != "" || got.Note != test.note {
				t.Errorf("note %q\n%s", got.Note, diff)
			}
		})
	}
}
