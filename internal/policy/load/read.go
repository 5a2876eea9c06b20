package load

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/document"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy/format"
	"github.com/sandwitness/sandwitness/internal/policy/sbpl"
)

// CommandLine is the name of a policy that is given as text.
const CommandLine = "-p"

// Read reads a policy in any format, the policy of a specimen, or the fragments of a
// policy in order. Each file is read once, so it may be a pipe.
func Read(paths []string) (format.Document, error) { return ReadAs("", paths) }

// ReadAs is [Read] for files in the named format, or in any if the name is empty.
func ReadAs(formatName string, paths []string) (format.Document, error) {
	files, err := readFiles(paths)
	if err != nil {
		return format.Document{}, err
	}
	written, err := ParseAs(formatName, files...)
	written.Files = paths
	return written, err
}

func readFiles(paths []string) (files []sbpl.Source, err error) {
	for _, path := range paths {
		text, err := host.ReadFile(path, document.MaxBytes)
		if err != nil {
			return nil, fmt.Errorf("cannot read the policy: %w", err)
		}
		files = append(files, sbpl.Source{Name: path, Text: text})
	}
	return files, nil
}

// Text returns the document of a profile that is held in memory.
func Text(name, profile string) format.Document {
	return format.Document{Format: format.SBPL, Sources: []sbpl.Source{{Name: name, Text: []byte(profile)}}}
}

// Parse is [Read] for files that have been read.
func Parse(files ...sbpl.Source) (format.Document, error) { return ParseAs("", files...) }

func parseAnyFormat(tree host.Files, files ...sbpl.Source) (format.Document, error) {
	i := slices.IndexFunc(files, isSpecimen)
	switch {
	case i < 0:
		return format.Document{Format: formatOf(files), Sources: files}, nil
	case len(files) > 1:
		return format.Document{}, fmt.Errorf("%s is a specimen, which cannot be joined to other files\nhint: list the fragments under its policy.file", files[i].Name)
	}
	return parseSpecimen(tree, files[0], filepath.Dir(files[0].Name), mayInclude)
}

// ParseAs is [ReadAs] for files that have been read.
func ParseAs(formatName string, files ...sbpl.Source) (format.Document, error) {
	return ParseIn(host.Disk{}, formatName, files...)
}

// ParseIn is [ParseAs] for a policy that finds the files which it names in tree.
func ParseIn(tree host.Files, formatName string, files ...sbpl.Source) (format.Document, error) {
	switch {
	case formatName == "":
		return parseAnyFormat(tree, files...)
	case named(formatName) == nil:
		return format.Document{}, fmt.Errorf("there is no policy format %q\nhint: %s", formatName, document.Suggest(formatName, Names()))
	case formatName != format.Pledge:
		return format.Document{Format: formatName, Sources: files}, nil
	}
	written, err := parseAnyFormat(tree, files...)
	if err == nil && written.Format != format.Pledge {
		err = fmt.Errorf("%s is not a pledge policy\nhint: one is JSON or YAML that says format: pledge", files[0].Name)
	}
	return written, err
}

// RefusePolicy fails for a file that a format claims, as a specimen is wanted in its place.
func RefusePolicy(name string, text []byte) error {
	formatName := recognise(sbpl.Source{Name: name, Text: text})
	if formatName == "" {
		return nil
	}
	return diag.Errorf(diag.BadRequest, diag.Position{File: name}, "this is a policy in the format %s, and not a specimen", formatName).
		WithHint(`"sandwitness init" writes a specimen for it`)
}

func formatOf(files []sbpl.Source) string {
	if len(files) == 0 {
		return format.SBPL
	}
	return cmp.Or(recognise(files[0]), format.SBPL)
}

// isSpecimen reports whether a file is JSON or YAML that no format claims. Such a file
// is a specimen, or holds what a specimen has under "policy".
func isSpecimen(file sbpl.Source) bool {
	extension := strings.ToLower(filepath.Ext(file.Name))
	return (extension == ".json" || extension == ".yaml" || extension == ".yml" || startsAsMapping(file.Text)) && recognise(file) == ""
}

// startsAsMapping is for a pipe, which has no extension. No profile starts with "{" or "word:".
func startsAsMapping(text []byte) bool {
	for line := range bytes.Lines(asUTF8(text)) {
		line = bytes.TrimSpace(line)
		isComment := bytes.HasPrefix(line, []byte("#")) && !bytes.HasPrefix(line, []byte("#|"))
		if len(line) > 0 && !isComment && string(line) != "---" {
			key, _, hasColon := bytes.Cut(line, []byte(":"))
			return line[0] == '{' || hasColon && len(key) > 0 && len(bytes.Trim(key, "abcdefghijklmnopqrstuvwxyz_$")) == 0
		}
	}
	return false
}

func asUTF8(text []byte) []byte {
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // its reader reports what cannot be decoded
	return text
}

// ParseSpecimen reads the policy of a specimen and no more of it, or a file that holds only
// what a specimen has under "policy". The files that it names are relative to dir.
func ParseSpecimen(name string, text []byte, dir string) (format.Document, error) {
	return parseSpecimen(host.Disk{}, sbpl.Source{Name: name, Text: text}, dir, mayInclude)
}

func parseSpecimen(tree host.Files, file sbpl.Source, dir string, includes bool) (format.Document, error) {
	return document.Decode(file.Name, file.Text, dir, func(d *document.Decoder, root *document.Node) format.Document {
		d.Files = tree
		if actors := root.Get("actors"); !actors.Unset() {
			d.Fail(actors.Position, "the specimen has a policy for each actor, and one policy is needed here",
				"put the actor's policy in a file of its own, and name that file")
		}
		if section := root.Get("policy"); section != nil {
			CheckSpecimenKeys(d, root)
			return (&sectionReader{d, "policy.", includes}).read(section)
		}
		if root.Get("probe_plan") != nil || root.Get("phases") != nil {
			d.Fail(root.Position, "the specimen has no policy", "add one, such as policy: {file: profile.sb}")
		}
		root.Entries = slices.DeleteFunc(root.Entries, func(e document.Entry) bool { return e.Key == "$schema" || e.Key == "description" })
		return (&sectionReader{d, "", includes}).read(root)
	})
}

// CheckSpecimenKeys refuses a key that no specimen has, such as one that has slipped out of "policy".
func CheckSpecimenKeys(d *document.Decoder, root *document.Node) {
	if overrides := root.Get("_test_overrides"); overrides != nil {
		d.Fail(overrides.Position, "_test_overrides is for PolicyWitness's own tests", "remove it; to run another worker, install a runner and name it under runner")
	}
	// Both are labels: what a specimen means is settled by its keys, and an unknown key is refused.
	d.Optional(root, "contract")
	if version := d.Optional(root, "schema_version"); version != "" && version != "1.0" && (version[0] == '0' || strings.Trim(version, "0123456789") != "") {
		d.Fail(root.Get("schema_version").Position, "schema_version "+diag.Quote(version)+" is not a version", "write 1, or leave the key out")
	}
	d.Object(root, "the specimen", "specimen_id", "policy", "runner", "fixtures", "probe_plan", "phases", "actors", "matrix",
		"instrumentation", "run_kind", "description", "schema_version", "$schema",
		"contract", "runner_mode", "runner_id", "runner_service", "required_entitlements")
}

// Unreadable is the error for a file that a command or a specimen names.
func Unreadable(at diag.Position, what string, cause error) *diag.Diagnostic {
	reason := cause
	if pathErr, ok := errors.AsType[*fs.PathError](cause); ok {
		reason = pathErr.Err // the path has been given already
	}
	fault := diag.Errorf(diag.BadRequest, at, "cannot read %s: %v", what, reason)
	fault.Cause = cause
	return fault
}
