package apps

import (
	"slices"
	"strconv"
	"strings"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
)

func variableName(entry string) string {
	name, _, _ := strings.Cut(entry, "=")
	return name
}

// overlay returns an environment with some variables in place of any of their names.
func overlay(environment, variables []string) []string {
	names := envelope.Map(variables, variableName)
	kept := slices.DeleteFunc(slices.Clone(environment), func(entry string) bool { return slices.Contains(names, variableName(entry)) })
	return append(kept, variables...)
}

// tempVariables lead most programs to a temporary folder.
func tempVariables(dir string) []string {
	return []string{"TMPDIR=" + dir, "TMP=" + dir, "TEMP=" + dir}
}

// droppedNote names the secrets that were dropped, but for those that were then set again.
func droppedNote(dropped, set []string) []string {
	var names []string
	for _, name := range dropped {
		if !slices.ContainsFunc(set, func(entry string) bool { return variableName(entry) == name }) {
			names = append(names, strings.Trim(strconv.Quote(name), `"`))
		}
	}
	if names == nil {
		return nil
	}
	return []string{"kept secrets from the program: " + strings.Join(names, ", ") + " (--pass-env NAME passes one on)"}
}
