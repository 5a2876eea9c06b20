package scratch

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/host"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// LauncherCommand returns a policy's launcher with its variables substituted. Only a launcher
// has ${POLICY}, the file that [Dir.WritePolicy] writes, and ${POLICY_DIR}, its folder.
func (d *Dir) LauncherCommand(policy *runnerv1.Policy) ([]string, error) {
	variables := maps.Clone(d.Variables)
	variables["POLICY"], variables["POLICY_DIR"] = d.policyFile(policy), host.PolicyDir(d.Path)
	command := slices.Clone(policy.GetLauncher())
	for i, word := range command {
		var err error
		if command[i], err = variables.Expand(word); err != nil {
			return nil, fmt.Errorf("launcher: %w", err)
		}
		if len(policy.GetSources()) == 0 && strings.Contains(command[i], variables["POLICY_DIR"]) {
			return nil, errors.New("the launcher names ${POLICY} or its folder, but the policy has no text\nhint: add policy.file")
		}
	}
	return command, nil
}

// policyFile keeps the name of the user's file, as a tool may go by it.
func (d *Dir) policyFile(policy *runnerv1.Policy) string {
	name := "policy"
	if sources := policy.GetSources(); len(sources) > 0 {
		// Text that is written in a specimen is named FILE#KEY.
		if base := filepath.Base(sources[0].GetName()); filepath.IsLocal(base) && base != "." && !strings.Contains(base, "#") {
			name = base
		}
	}
	if policy.GetFormat() == "codex" {
		name = "config.toml" // Codex would overlook any other, and run with its defaults.
	}
	return filepath.Join(host.PolicyDir(d.Path), name)
}

// WritePolicy puts a policy's text, unchanged, in a fresh folder beside ${WORK}.
func (d *Dir) WritePolicy(policy *runnerv1.Policy) error {
	var fragments [][]byte
	for _, source := range policy.GetSources() {
		fragments = append(fragments, source.GetText())
	}
	if len(fragments) == 0 {
		return nil
	}
	dir := host.PolicyDir(d.Path)
	if d.wrotePolicy {
		if err := Remove(dir); err != nil {
			return err
		}
	}
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	d.wrotePolicy = true
	return os.WriteFile(d.policyFile(policy), bytes.Join(fragments, []byte("\n")), 0o600)
}
