package adapter

import (
	"errors"

	"github.com/sandwitness/sandwitness/internal/diag"
	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/plugins"
)

// checkHosts refuses fixtures.hosts where there is no broker to answer for the names.
func checkHosts(job *plugins.Job) error {
	options := job.Request.GetOptions()
	if len(job.Hosts) == 0 || options.GetPredictOnly() || host.OS() == "linux" && options.GetEnforce() != "kernel" {
		return nil
	}
	return &plugins.Failure{Outcome: diag.BadRequest, Err: errors.New(
		"fixtures.hosts needs exact mode on Linux, whose broker answers for the names\nhint: run it there, or use --predict")}
}
