package main

import (
	"os"
	"path/filepath"
	"testing"
)

func TestPublishReplacesOnlyMarkedSections(t *testing.T) {
	report := section("peers", "new $1\n") + section("growth", "unused\n")
	for _, c := range []struct{ name, page, want string }{
		{"marked", "a\n" + section("peers", "old\n") + "b\n", "a\n" + section("peers", "new $1\n") + "b\n"},
		{"unmarked", "a\n", ""},
		{"unknown section", section("peers", "old\n") + section("other", ""), ""},
	} {
		path := filepath.Join(t.TempDir(), "page.md")
		if err := write(path, c.page); err != nil {
			t.Fatal(err)
		}
		refused := c.want == ""
		if refused {
			c.want = c.page
		}
		err := publish(path, report)
		if got, _ := os.ReadFile(path); (err != nil) != refused || string(got) != c.want {
			t.Errorf("%s: got %q and error %v, want %q", c.name, got, err, c.want)
		}
	}
}
