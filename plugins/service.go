package plugins

import (
	"context"
	"errors"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
	"google.golang.org/grpc"
	"google.golang.org/grpc/status"

	"github.com/sandwitness/sandwitness/internal/host"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// service serves the runner protocol for a back end.
type service struct {
	runnerv1.UnimplementedRunnerServiceServer
	backend Backend
	// busy holds a value while a run is under way, so that runs take turns.
	busy chan struct{}
	// life ends when the runner is to exit.
	life context.Context
	// standby yields the first worker, if one was started early, and then nil.
	standby chan *standby
}

func newService(life context.Context, backend Backend) *service {
	s := &service{backend: backend, busy: make(chan struct{}, 1), life: life, standby: make(chan *standby, 1)}
	go func() {
		defer close(s.standby)
		if os.Getenv(runnerv1.StandbyEnv) != "" {
			s.standby <- startStandby(life)
		}
	}()
	return s
}

func (s *service) takeStandby() *standby { return <-s.standby }

func (s *service) Describe(_ context.Context, request *runnerv1.DescribeRequest) (*runnerv1.DescribeResponse, error) {
	description := s.backend.Describe()
	response := &runnerv1.DescribeResponse{
		Name:         description.Name,
		Version:      description.Version,
		Formats:      description.Formats,
		Entitlements: description.Entitlements,
		Launchers:    description.Launchers,
		Hosts:        description.Hosts,
		Platform:     platform(),
		Copies:       true,
		Phases:       true,
	}
	for _, probe := range probesOf(description) {
		response.Attempts = append(response.Attempts, &runnerv1.AttemptKind{Kind: probe.Kind, Action: probe.Action})
	}
	if description.Extensions != nil {
		for _, action := range extensionActions {
			response.Attempts = append(response.Attempts, &runnerv1.AttemptKind{Kind: extensionKind, Action: action})
		}
	}
	for _, port := range portsOf(description) {
		response.Ports = append(response.Ports, port.Kind)
	}
	if request.GetDiagnose() && description.Diagnose != nil {
		response.Facilities = description.Diagnose()
	}
	repairText(response.ProtoReflect())
	return response, nil
}

func platform() *runnerv1.Platform {
	here := &runnerv1.Platform{Os: host.OS(), Arch: runtime.GOARCH}
	var name unix.Utsname
	if unix.Uname(&name) == nil {
		here.Kernel = unix.ByteSliceToString(name.Release[:])
	}
	return here
}

func (s *service) Run(request *runnerv1.RunRequest, stream grpc.ServerStreamingServer[runnerv1.RunResponse]) error {
	ctx, cancel := context.WithCancelCause(stream.Context())
	defer cancel(nil)
	stop := context.AfterFunc(s.life, func() { cancel(errors.New("the runner was told to exit")) })
	defer stop()
	select {
	case s.busy <- struct{}{}:
		defer func() { <-s.busy }()
	case <-ctx.Done():
		return status.FromContextError(ctx.Err()).Err()
	}

	description := s.backend.Describe()
	events := &outbox{stream: stream, failed: cancel}
	r := &plan{
		backend: s.backend, description: description, probes: probesOf(description), whole: request, standby: s.takeStandby,
		send: events.add, flush: events.flush,
	}
	finished := &runnerv1.Finished{Outcome: outcomeOK}
	if err := r.execute(ctx); err != nil {
		if ctx.Err() != nil {
			err = context.Cause(ctx) // any other error is a result of the cancellation
		}
		finished.Outcome, finished.Error = outcomeOf(err, outcomeRunnerFailed), err.Error()
	}
	finished.LogCaptureStatus = r.logStatus
	r.send(&runnerv1.RunResponse{Event: &runnerv1.RunResponse_Finished{Finished: finished}})
	return events.close()
}
