package pool

import (
	"cmp"
	"context"
	"maps"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/evidence"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/controller/internal/testing/remote"
	"github.com/sandwitness/sandwitness/internal/version"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
	"github.com/sandwitness/sandwitness/specimens"
)

// Options are how to run a specimen. They override what the specimen says.
type Options struct {
	Runner     string
	RunnerMode string
	// Reattach is the PID:SOCKET of a runner that is already running.
	Reattach string
	// Host is ssh://[user@]host[:port][/path], or else empty or "local" for this
	// machine. A pool serves one host only.
	Host string
	// RemoteBinary is sandwitness on a host whose address has no path.
	RemoteBinary string
	// Params are laid over the policy's.
	Params      map[string]string
	ImportPaths []string
	// Ports replace the specimen's unless they are nil.
	Ports []specimens.Port
	// Timeout covers launching and running. Zero is no limit.
	Timeout time.Duration
	// WorkDir is where ${WORK} is made. Empty is a per-user directory.
	WorkDir string

	Enforce          string
	AllowUnenforced  []string
	AllowDestructive bool
	NoLogCapture     bool
	LogLast          string

	Debugging Debugging

	// Predict, if set, judges every step on the model and attempts none.
	Predict *launch.Prediction
}

// Refusal is the result for a specimen that could not be read, or run at all.
func Refusal(path string, options Options, err error) evidence.Envelope {
	return envelope.New("run", newRun(path, options), err)
}

func newRun(path string, options Options) *evidence.Run {
	return &evidence.Run{
		RequestPath: envelope.Text(path),
		App:         evidence.App{Version: version.Version},
		TimeoutMS:   options.Timeout.Milliseconds(),
		LogLast:     envelope.Text(options.LogLast),
	}
}

// Run runs a specimen, which it leaves unchanged. Whatever goes wrong is in the
// result, beside every step that finished.
func (p *Pool) Run(ctx context.Context, specimen *specimens.Specimen, options Options) evidence.Envelope {
	suspend := func() bool { return false }
	if options.Timeout > 0 {
		late := envelope.RunnerTimeout.Errorf("the run did not finish within %d ms\nhint: %s; --timeout-ms allows longer",
			options.Timeout.Milliseconds(), whatHung(specimen))
		var cancel context.CancelCauseFunc
		ctx, cancel = context.WithCancelCause(ctx)
		defer cancel(nil)
		suspend = time.AfterFunc(options.Timeout, func() { cancel(late) }).Stop
		defer suspend()
	}
	if options.Ports != nil {
		specimen = new(*specimen)
		specimen.Ports = options.Ports
	}
	run := newRun(specimen.Path, options)
	request := newRequest(specimen, options)
	recorder := evidence.NewRecorder(specimen, request)
	for _, warning := range specimen.Warnings {
		recorder.Warn(warning)
	}
	if options.Ports == nil && leavesPortsUnopened(specimen) {
		request.Ports = nil
	}
	recorder.OnWaiting = options.Debugging.onWaiting(request, suspend)
	options.RunnerMode = runnerMode(specimen, options)

	runner, err := p.choose(ctx, specimen, options)
	if err == nil {
		who := runner.Identify()
		if options.Predict = predictionIn(specimen, who.Self.GetPlatform().GetOs(), options.Predict); options.Predict != nil {
			request.Options.PredictOnly, request.Options.PredictOs = true, options.Predict.OS
		}
		run.Client = &evidence.Client{RunnerPID: who.PID, StartedAtUnixMS: time.Now().UnixMilli()}
		request.Entitlements, err = launch.Entitlements(who.Name, who.Self.GetEntitlements(), specimen.Runner.RequiredEntitlements, options.Predict)
		if err == nil {
			err = checkRunner(request, who)
		}
		if err == nil {
			err = checkSteps(specimen, who, options.Predict != nil)
		}
		if err == nil {
			err = checkHosts(request, who)
		}
		if err == nil {
			err = prepareCopies(ctx, request, who, !remote.IsLocal(options.Host), recorder.Warn)
		}
		if err == nil {
			err = send(ctx, runner, request, options, recorder)
		}
		run.Client.EndedAtUnixMS = time.Now().UnixMilli()
		run.RunnerName, run.RunnerExecutable = envelope.Text(who.Name), envelope.Text(who.Path)
		run.Provenance = runner.Provenance()
	}
	err = recorder.Conclude(run, err)
	if result := run.Result; result.Outcome == envelope.OK {
		result.Warnings = append(result.Warnings, idleEntitlements(specimen.Entitlements, request, result, string(run.Provenance.Platform))...)
	}
	return envelope.New("run", run, err)
}

func newRequest(specimen *specimens.Specimen, options Options) *runnerv1.RunRequest {
	request := &runnerv1.RunRequest{
		SpecimenId: specimen.ID,
		Policy:     proto.CloneOf(specimen.Policy),
		Actors:     envelope.Map(specimen.Actors, proto.CloneOf),
		Phases:     specimen.Phases,
		Fixtures:   specimen.Fixtures,
		Steps:      envelope.Map(specimen.Steps, func(step specimens.Step) *runnerv1.Step { return step.Step }),
		Ports:      envelope.Map(specimen.Ports, func(port specimens.Port) *runnerv1.Port { return port.Port }),
		Options: &runnerv1.RunOptions{
			Enforce:          options.Enforce,
			AllowUnenforced:  options.AllowUnenforced,
			AllowDestructive: options.AllowDestructive,
			NoLogCapture:     options.NoLogCapture,
			LogLast:          options.LogLast,
			Debug:            options.Debugging.AtStart,
			BreakAt:          options.Debugging.BreakAt,
		},
	}
	if remote.IsLocal(options.Host) {
		request.Options.LoaderEnvironment = launch.LoaderEnvironment()
	}
	for _, view := range request.ByActor() {
		if policy := view.Policy; policy != nil {
			if policy.Params == nil {
				policy.Params = map[string]string{}
			}
			maps.Copy(policy.Params, options.Params)
		}
	}
	return request
}

// send completes the request with what depends on the runner's machine, and sends it.
func send(ctx context.Context, r runner, request *runnerv1.RunRequest, options Options, recorder *evidence.Recorder) error {
	where, err := r.Site(options.WorkDir)
	if err != nil {
		return err
	}
	if where.Warning != "" {
		recorder.Warn(where.Warning)
	}
	request.Options.ScratchDir = where.Scratch
	system := cmp.Or(request.Options.PredictOs, r.Identify().Self.GetPlatform().GetOs())
	for _, view := range request.ByActor() {
		if view.Unapplied() {
			continue
		}
		if view.Policy.Imports, err = findImports(view, system, options.ImportPaths, where.Fallbacks); err != nil {
			return aboutActor(view, err)
		}
		if err := checkNames(view); err != nil {
			return err
		}
	}
	return r.Execute(ctx, request, recorder.Add, recorder.Warn)
}

// checkNames refuses a file name or a parameter that is not UTF-8, as protobuf could not send it.
func checkNames(request *runnerv1.RunRequest) error {
	policy := request.Policy
	names := []string{request.SpecimenId, request.Options.ScratchDir, policy.GetPledge().GetFile()}
	for _, source := range policy.Sources {
		names = append(names, source.GetName())
	}
	for _, imported := range policy.Imports {
		names = append(names, imported.GetSource().GetName())
	}
	for name, value := range policy.Params {
		names = append(names, name+"="+value)
	}
	for _, name := range names {
		if !utf8.ValidString(name) {
			return envelope.BadRequest.Errorf("%q is not UTF-8, which a runner needs of names and parameters\nhint: rename it, or reach it through a link", name)
		}
	}
	return nil
}
