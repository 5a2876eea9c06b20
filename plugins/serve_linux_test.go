package plugins

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"

	"github.com/sandwitness/sandwitness/internal/testenv"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

type servedRunner struct {
	runnerv1.RunnerServiceClient
	client   *plugin.Client
	cmd      *exec.Cmd
	lifeline *os.File
}

func startRunner(t *testing.T, program string) *servedRunner {
	t.Helper()
	theirs, lifeline, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer theirs.Close()
	cmd := exec.Command(program)
	cmd.ExtraFiles = []*os.File{theirs}
	cmd.Env = []string{runnerv1.LifelineEnv + "=3", runnerv1.StandbyEnv + "=1", plugin.EnvUnixSocketDir + "=" + testenv.Dir(t)}
	client := plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion: runnerv1.ProtocolVersion, MagicCookieKey: runnerv1.CookieKey, MagicCookieValue: runnerv1.CookieValue,
		},
		Plugins:          plugin.PluginSet{runnerv1.PluginName: &runnerPlugin{}},
		AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		Cmd:              cmd,
		SkipHostEnv:      true,
		Logger:           hclog.NewNullLogger(),
	})
	t.Cleanup(func() {
		lifeline.Close()
		client.Kill()
	})
	protocol, err := client.Client()
	if err != nil {
		t.Fatal(err)
	}
	dispensed, err := protocol.Dispense(runnerv1.PluginName)
	if err != nil {
		t.Fatal(err)
	}
	return &servedRunner{dispensed.(runnerv1.RunnerServiceClient), client, cmd, lifeline}
}

func TestServesRunsInTurnAfterItsFileIsReplaced(t *testing.T) {
	program := testenv.Dir(t) + "/runner"
	if output, err := exec.Command("cp", os.Args[0], program).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	runner := startRunner(t, program)
	if err := errors.Join(os.Remove(program), os.Symlink("/bin/false", program)); err != nil {
		t.Fatal(err)
	}
	described, err := runner.Describe(t.Context(), &runnerv1.DescribeRequest{})
	if err != nil || described.Name != "test" || described.Platform.Kernel == "" || len(described.Attempts) != len(builtinProbes())+4 {
		t.Fatal(described, err)
	}
	workers := map[int32]bool{}
	for range 2 {
		r := request(t, "", "stat "+runner.client.ReattachConfig().Addr.String())
		r.Fixtures.Files[0].Content = make([]byte, 5<<20) // past gRPC's default limit
		stream, err := runner.Run(t.Context(), r)
		if err != nil {
			t.Fatal(err)
		}
		for {
			event, err := stream.Recv()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				t.Fatal(err)
			}
			if step := event.GetStep(); step != nil {
				workers[step.WorkerPid] = true
				if step.Attempt.ErrnoName != "ENOENT" {
					t.Errorf("the worker can reach the runner's socket: %v", step)
				}
			}
		}
	}
	if len(workers) != 2 {
		t.Errorf("two runs had the workers %v", workers)
	}
}

func TestNothingOutlivesTheRunner(t *testing.T) {
	for name, end := range map[string]func(*servedRunner) error{
		"lifeline": func(r *servedRunner) error { return r.lifeline.Close() },
		"killed":   func(r *servedRunner) error { return r.cmd.Process.Kill() },
		"shutdown": func(r *servedRunner) error {
			r.client.Kill()
			return nil
		},
	} {
		t.Run(name, func(t *testing.T) {
			runner := startRunner(t, os.Args[0])
			step, await := hang(t)
			r := request(t, "", step)
			if _, err := runner.Run(t.Context(), r); err != nil {
				t.Fatal(err)
			}
			pid := await()
			if err := end(runner); err != nil {
				t.Fatal(err)
			}
			eventually(t, "the runner and the worker's grandchild are gone", func() bool { return runner.client.Exited() && dead(pid) })
			if name != "killed" && !absent(r.Options.ScratchDir) {
				t.Error("the scratch directory is left")
			}
		})
	}
}

func TestIntroduction(t *testing.T) {
	for _, c := range []struct {
		args           []string
		status         int
		stdout, stderr string
	}{
		{[]string{"--version"}, 0, "test 1.2", ""},
		{[]string{"--help"}, 0, "sandwitness run", ""},
		{nil, 2, "", "sandwitness run"},
	} {
		var stdout, stderr strings.Builder
		status := printAbout(testBackend{}.Describe(), c.args, &stdout, &stderr)
		if status != c.status || !strings.Contains(stdout.String(), c.stdout) || !strings.Contains(stderr.String(), c.stderr) {
			t.Errorf("%v: exit %d, %q, %q", c.args, status, &stdout, &stderr)
		}
	}
}
