package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/rogpeppe/go-internal/testscript"
	"google.golang.org/grpc"

	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// Under this name the test binary is a runner that misbehaves.
const fakeRunner = "sandwitness-runner-fake"

// cmdFakeRunner installs a copy of the controller in ./bin, with the standard
// and the fake runner beside it.
func cmdFakeRunner(ts *testscript.TestScript, _ bool, _ []string) {
	self, err := os.Executable()
	ts.Check(err)
	bin, built := ts.MkAbs("bin"), ts.Getenv("BIN")
	ts.Check(os.MkdirAll(bin, 0o700))
	// A process that forks while we write the copy would keep it from running.
	ts.Check(ts.Exec("cp", filepath.Join(built, "sandwitness"), bin))
	ts.Check(os.Symlink(filepath.Join(built, "sandwitness-runner-standard"), filepath.Join(bin, "sandwitness-runner-standard")))
	ts.Check(os.Symlink(self, filepath.Join(bin, fakeRunner)))
	ts.Setenv("PATH", bin+string(os.PathListSeparator)+ts.Getenv("PATH"))
}

func serveFake() {
	stderr := os.Stderr
	go func() {
		_, _ = io.Copy(io.Discard, os.NewFile(3, "lifeline"))
		os.Exit(0)
	}()
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: plugin.HandshakeConfig{
			ProtocolVersion:  runnerv1.ProtocolVersion,
			MagicCookieKey:   runnerv1.CookieKey,
			MagicCookieValue: runnerv1.CookieValue,
		},
		Plugins:    plugin.PluginSet{runnerv1.PluginName: &fake{stderr: stderr}},
		GRPCServer: plugin.DefaultGRPCServer,
		Logger:     hclog.NewNullLogger(),
	})
}

type fake struct {
	plugin.NetRPCUnsupportedPlugin
	runnerv1.UnimplementedRunnerServiceServer
	stderr io.Writer
}

var _ plugin.GRPCPlugin = (*fake)(nil)

func (f *fake) GRPCServer(_ *plugin.GRPCBroker, server *grpc.Server) error {
	runnerv1.RegisterRunnerServiceServer(server, f)
	return nil
}

func (*fake) GRPCClient(context.Context, *plugin.GRPCBroker, *grpc.ClientConn) (any, error) {
	return nil, os.ErrInvalid
}

func (*fake) Describe(context.Context, *runnerv1.DescribeRequest) (*runnerv1.DescribeResponse, error) {
	return &runnerv1.DescribeResponse{Name: "fake", Formats: []string{"fake"}}, nil
}

// Run reports the first step truly, then does as the parameter FAULT says.
func (f *fake) Run(request *runnerv1.RunRequest, stream grpc.ServerStreamingServer[runnerv1.RunResponse]) error {
	var err error
	send := func(event *runnerv1.RunResponse) {
		if err == nil {
			err = stream.Send(event)
		}
	}
	step := func(id string) {
		result := &runnerv1.StepResult{StepId: id, Attempt: &runnerv1.AttemptResult{Outcome: "ok"}}
		send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Step{Step: result}})
	}
	send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Prepared{Prepared: &runnerv1.Prepared{}}})
	send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Applied{Applied: &runnerv1.Applied{}}})
	step("first")
	switch request.Policy.Params["FAULT"] {
	case "":
		step("second")
		step("third")
	case "unknown":
		step("invented")
	case "repeat":
		step("first")
	case "reorder":
		step("third")
	case "early":
	case "silent":
		return err
	case "flood":
		for err == nil {
			send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Waiting{Waiting: &runnerv1.Waiting{}}})
		}
	case "exit":
		fmt.Fprintln(f.stderr, "last words")
		os.Exit(3)
	}
	send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Finished{Finished: &runnerv1.Finished{Outcome: "ok"}}})
	return err
}
