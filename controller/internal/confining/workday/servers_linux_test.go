package workday

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/cgi"
	"net/http/httptest"
	"testing"
	"testing/fstest"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// serveCode starts a server for the git repositories in dir, and for one package
// each of npm, pip and Go. It returns the server's URL.
func serveCode(t *testing.T, dir string) string {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	serve := func(path, contentType, body string) {
		mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", contentType)
			_, _ = io.WriteString(w, body) // The client reports a short answer.
		})
	}
	const binary = "application/octet-stream"

	mux.Handle("/git/", &cgi.Handler{
		Path: testenv.Program(t, "git"), Args: []string{"http-backend"}, Root: "/git",
		Env: []string{"GIT_PROJECT_ROOT=" + dir, "GIT_HTTP_EXPORT_ALL=1"},
	})

	serve("/npm/answer", "application/json", fmt.Sprintf(`{"name": "answer", "dist-tags": {"latest": "1.0.0"},
		"versions": {"1.0.0": {"name": "answer", "version": "1.0.0", "dist": {"tarball": "%s/npm/answer.tgz"}}}}`, server.URL))
	serve("/npm/answer.tgz", binary, tarball(t, fstest.MapFS{
		"package/package.json":          file(`{"name": "answer", "version": "1.0.0"}`),
		"package/index.js":              file("module.exports = 42"),
		"package/.vscode/settings.json": file("{}"),
	}))

	const wheel = "answer-1.0-py3-none-any.whl"
	serve("/pip/answer/", "text/html", `<!DOCTYPE html><a href="/pip/`+wheel+`">`+wheel+"</a>")
	serve("/pip/"+wheel, binary, zipped(t, fstest.MapFS{
		"answer.py":                     file("value = 42\n"),
		"answer-1.0.dist-info/METADATA": file("Metadata-Version: 2.1\nName: answer\nVersion: 1.0\n"),
		"answer-1.0.dist-info/WHEEL":    file("Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
		"answer-1.0.dist-info/RECORD":   file(""),
	}))

	const module = "/go/example.org/answer/@v/v1.0.0"
	serve(module+".info", "application/json", `{"Version": "v1.0.0"}`)
	serve(module+".mod", binary, "module example.org/answer\n")
	serve(module+".zip", binary, zipped(t, fstest.MapFS{
		"example.org/answer@v1.0.0/go.mod":    file("module example.org/answer\n"),
		"example.org/answer@v1.0.0/answer.go": file("package answer\n\nconst Value = 42\n"),
	}))
	return server.URL
}

func file(text string) *fstest.MapFile { return &fstest.MapFile{Data: []byte(text), Mode: 0o644} }

func tarball(t *testing.T, files fstest.MapFS) string {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	must(t, archive.AddFS(files), archive.Close(), compressed.Close())
	return packed.String()
}

// zipped lists no folders, which a Go module may not have.
func zipped(t *testing.T, files fstest.MapFS) string {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range files {
		entry, err := archive.Create(name)
		must(t, err)
		_, err = entry.Write(content.Data)
		must(t, err)
	}
	must(t, archive.Close())
	return packed.String()
}

// serveSecret tells the secret to whoever connects to an address, and returns the address.
func serveSecret(t *testing.T, network, address string) string {
	listener, err := net.Listen(network, address)
	must(t, err)
	t.Cleanup(func() { listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			fmt.Fprintln(client, secret)
			client.Close()
		}
	}()
	return listener.Addr().String()
}

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}
