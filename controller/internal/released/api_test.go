package released

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// The Go names that are promised are those that a release's manual and examples use.
func TestGoldenProgramsCompile(t *testing.T) {
	t.Parallel()
	programs, err := filepath.Glob("testdata/*/programs/*")
	must(t, err)
	if len(programs) == 0 {
		t.Fatal("there are no golden programs")
	}
	command := exec.Command(testenv.Program(t, "go"), "vet", "-trimpath")
	for _, program := range programs {
		command.Args = append(command.Args, "./"+program)
	}
	if output, err := command.CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
