package git

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
)

// An object is a file, a link or a folder of a revision. It asks git for its content once.
type object struct {
	vnode policy.Vnode
	id    string
	// repository is the folder whose git has the object. It is not the top one for a submodule.
	repository string

	entries map[string]*object
	text    []byte
}

// list returns the entries of the folder that is at path.
func (o *object) list(path string) (map[string]*object, error) {
	if o.entries != nil {
		return o.entries, nil
	}
	listing, err := run(o.repository, maxListing, "ls-tree", "-z", "--full-tree", o.id)
	if err != nil {
		return nil, fmt.Errorf("cannot list %s, which may be a submodule or a part of a clone that was not fetched: %w", path, err)
	}
	if len(listing) > maxListing {
		return nil, fmt.Errorf("the listing of %s is larger than the limit of %d MiB", path, maxListing>>20)
	}
	o.entries = map[string]*object{}
	for record := range strings.SplitSeq(string(listing), "\x00") {
		head, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(head) // the mode, the type and the id
		if len(fields) != 3 {
			continue
		}
		entry := &object{vnode: policy.RegularFile, id: fields[2], repository: o.repository}
		switch fields[0] {
		case "040000":
			entry.vnode = policy.Directory
		case "120000":
			entry.vnode = policy.Symlink
		case "160000":
			entry.vnode, entry.repository = policy.Directory, filepath.Join(path, name)
		}
		o.entries[name] = entry
	}
	return o.entries, nil
}

// content returns a file's text or a link's target, up to one byte past a limit.
func (o *object) content(limit int) ([]byte, error) {
	if o.text != nil {
		return o.text[:min(len(o.text), limit+1)], nil
	}
	text, err := run(o.repository, limit, "cat-file", "blob", o.id)
	if err != nil {
		return nil, fmt.Errorf("this clone may be partial, and nothing is fetched for it: %w", err)
	}
	if len(text) <= limit {
		o.text = text
	}
	return text, nil
}
