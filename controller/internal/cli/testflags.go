package cli

import (
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/sandwitness/sandwitness/controller/internal/testing/remote"
	"github.com/sandwitness/sandwitness/controller/internal/testing/suite"
	"github.com/sandwitness/sandwitness/internal/shell"
)

// testFlags are run's flags, and those of a suite.
type testFlags struct {
	run runFlags
	// shared are the flags that a rerun takes too.
	shared         *pflag.FlagSet
	direct         suite.Options
	pattern, shard string
	junit, html    string
}

const mostJobs = 256

func (t *testFlags) register(flags *pflag.FlagSet) {
	t.shared = pflag.NewFlagSet("", pflag.ContinueOnError)
	t.run.register(t.shared)
	flags.AddFlagSet(t.shared)
	o := &t.direct
	flags.IntVarP(&o.Jobs, "jobs", "j", min(runtime.NumCPU(), mostJobs), "run `N` specimens at once on each host")
	flags.StringVar(&t.pattern, "run", "", "run only what has a name or a path that matches the regular expression `PATTERN`")
	flags.StringVar(&t.shard, "shard", "", "run only part `I/N` of the specimens, counting from 1")
	flags.StringArrayVar(&o.Hosts, "host", nil, "run every specimen on `HOST`: local, or ssh://[user@]host[:port]; it may repeat")
	flags.BoolVar(&o.FailFast, "fail-fast", false, "start no more specimens once one has failed")
	flags.BoolVar(&o.FailOnSkip, "fail-on-skip", false, "fail a specimen with a step that is skipped")
	flags.BoolVar(&o.FailOnDrift, "fail-on-drift", false, "fail a specimen where the kernel and a prediction disagree")
	flags.BoolVar(&o.Coverage, "coverage", false, "list the rules that decided no step")
	flags.Float64Var(&o.MinCoverage, "coverage-min", 0, "the same, and fail unless `PERCENT` of the rules decided one")
	flags.StringVar(&t.junit, "junit", "", "write a JUnit report to `FILE`")
	flags.StringVar(&t.html, "html", "", "write the report as one self-contained page to `FILE`")
}

func (t *testFlags) options(flags *pflag.FlagSet) (o suite.Options, err error) {
	o = t.direct
	o.Coverage, o.Rerun = o.Coverage || flags.Changed("coverage-min"), t.rerun()
	switch {
	case o.Jobs < 1 || o.Jobs > mostJobs:
		return o, fmt.Errorf("-j must be from 1 to %d", mostJobs)
	case !(o.MinCoverage >= 0 && o.MinCoverage <= 100):
		return o, errors.New("--coverage-min must be from 0 to 100")
	case len(o.Hosts) == 0:
		o.Hosts = []string{suite.Local}
	}
	for i, host := range o.Hosts {
		if err := remote.CheckHost(host); err != nil {
			return o, err
		}
		if slices.Contains(o.Hosts[:i], host) {
			return o, fmt.Errorf("--host %s is given twice", host)
		}
	}
	if t.pattern != "" {
		if o.Pattern, err = regexp.Compile(t.pattern); err != nil {
			return o, fmt.Errorf("--run: %w", err)
		}
	}
	if t.shard != "" {
		index, count, _ := strings.Cut(t.shard, "/")
		o.Shard, _ = strconv.Atoi(index)
		o.Shards, _ = strconv.Atoi(count)
		if o.Shard < 1 || o.Shard > o.Shards {
			return o, fmt.Errorf("--shard must be I/N with I from 1 to N, such as 1/4, not %q", t.shard)
		}
	}
	o.Run, err = t.run.options()
	return o, err
}

// rerun returns what spells the command that repeats one run.
func (t *testFlags) rerun() func(*suite.Run) string {
	common := []string{"sandwitness", "run"}
	t.shared.VisitAll(func(flag *pflag.Flag) {
		values := []string{flag.Value.String()}
		if list, ok := flag.Value.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		for _, value := range values {
			if flag.Changed {
				common = append(common, "--"+flag.Name+"="+value)
			}
		}
	})
	return func(run *suite.Run) string {
		words := slices.Clone(common)
		if run.Cell != "" {
			words = append(words, "--cell="+string(run.Cell))
		}
		if run.Host != suite.Local {
			words = append(words, "--host="+run.Host)
		}
		if strings.HasPrefix(run.Path, "-") {
			words = append(words, "--")
		}
		return shell.Join(append(words, run.Path)...)
	}
}
