package confine

import (
	"net/netip"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/runners/internal/gateway"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
	"github.com/sandwitness/sandwitness/runners/internal/summary"
)

// usersProxies is a gateway that is only asked which addresses the environment names as proxies.
var usersProxies = sync.OnceValue(func() *gateway.Gateway { return gateway.New(gateway.Config{Env: os.Environ()}) })

// runForSummary needs the compiled policy, and must be called before the broker leaves the working directory.
func (r *request) runForSummary() summary.Run {
	places := host.Fallbacks()
	run := summary.Run{
		Name: r.name, Command: r.command, Advice: summary.Rules, Patched: r.fromWrapper, ToldOnSuccess: r.fromApp, Policy: r.policy.Model,
		Home: places["HOME"], Dir: places["CWD"], SearchPath: filepath.SplitList(os.Getenv("PATH")),
		ReadDir: os.ReadDir, Lookup: host.Lookup,
		IsProxy: func(address netip.AddrPort) bool { return usersProxies().IsProxy(address) },
	}
	switch {
	case r.policy.Settings != nil:
		run.Advice = summary.NoAdvice
	case r.fromApp && len(r.files) == 0: // "app run" gives a file when its flags cannot add to the policy.
		run.Advice = summary.Flags
	}
	return run
}

func denialOf(event broker.Event) summary.Denial {
	denial := summary.Denial{
		Time: time.Now(), PID: event.PID, Program: event.Program, Action: event.Action, Operation: event.Operation,
		Subject: event.Subject, Message: event.Message,
		Creates: event.Creates, Fatal: event.Fatal, Unchecked: event.Unchecked, ToProxy: event.ToProxy,
	}
	if !event.Stricter {
		denial.Rule = event.Rule
	}
	return denial
}
