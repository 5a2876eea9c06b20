package sbpl

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy/scheme"
)

const (
	maxImportDepth = 8
	maxImports     = 64
)

// BuiltinPrefix starts the name of a profile that is part of Sandwitness, as in builtin:agent.
const BuiltinPrefix = "builtin:"

// IsBuiltin reports whether a name, in a position or an import, is that of a built-in profile.
func IsBuiltin(name string) bool { return strings.HasPrefix(name, BuiltinPrefix) }

type importKey struct{ from, name string }

type importedFile struct {
	Import
	source *scheme.Source
}

func (c *compiler) importFile(call scheme.Call) scheme.Value {
	name := call.Text(0)
	if _, absent := call.Args[0].(scheme.Absent); absent {
		return true
	}
	c.imported++
	if c.imported > maxImports {
		c.exceed(fmt.Sprintf("imports exceed the limit of %d in all", maxImports), "join some of the files")
	}
	file := c.fetch(c.in.Site().Source.Name, name)
	listed := func(i Import) bool { return i.From == file.From && i.Name == file.Name }
	if !slices.ContainsFunc(c.profile.Imports, listed) {
		c.profile.Imports = append(c.profile.Imports, file.Import)
	}
	if i := slices.Index(c.open, file.File); i >= 0 {
		c.in.Fail("import cycle: "+strings.Join(c.open[i:], " imports ")+" imports "+file.File, "remove one of these imports")
	}
	if len(c.open) > maxImportDepth {
		c.exceed(fmt.Sprintf("imports exceed the limit of %d deep", maxImportDepth), "import the files from the top one")
	}
	c.in.Step(len(file.source.Text) / 16)
	defer c.in.SetGlobal(importPath, c.in.SetGlobal(importPath, c.in.NewString(file.File)))
	c.load(file.source)
	return true
}

func (c *compiler) exceed(message, hint string) {
	panic(&scheme.Error{Span: c.in.Site(), Message: message, Hint: hint, Limit: true})
}

func (c *compiler) fetch(from, name string) *importedFile {
	sought := name
	if dir, ok := c.lookupParam("IMPORT_DIR"); ok && !path.IsAbs(name) && !IsStandIn(from) && !IsBuiltin(from) && !IsBuiltin(name) {
		c.asked["IMPORT_DIR"], c.askedByUser["IMPORT_DIR"] = c.in.Site(), true
		sought = path.Join(dir, name)
	}
	key := importKey{from, sought}
	if file := c.files[key]; file != nil {
		return file
	}
	file := &importedFile{Import: Import{From: from, Name: sought}}
	err := fs.ErrNotExist
	// A stand-in imports only other stand-ins.
	if c.options.Import != nil && !IsStandIn(from) {
		file.File, file.Text, err = c.options.Import(from, sought)
	}
	if errors.Is(err, fs.ErrNotExist) {
		if file.File, file.Text, file.StandIn = standIn(c.options.OS, name); !file.StandIn {
			c.lacksImport = true
			c.in.Fail(fmt.Sprintf("cannot import %.200q: no such file", sought), importHint(name))
		}
	} else if err != nil {
		c.unreadable = err
		c.in.Fail(fmt.Sprintf("cannot import %.200q: %v", sought, err), "")
	}
	var failure *scheme.Error
	if file.source, failure = c.decode(Source{file.File, file.Text}); failure != nil {
		panic(failure)
	}
	c.files[key] = file
	return file
}

func importHint(name string) string {
	if path.Ext(name) == "" {
		return "the .sb suffix is not added for you"
	}
	return "name its directory with --import-path"
}
