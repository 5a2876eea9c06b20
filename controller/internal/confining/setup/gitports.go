package setup

import (
	"path/filepath"
	"strings"
)

// remotePorts supplies the ports of this machine at which git's settings put a remote or a proxy.
// Only the profile for git itself reads them, as an agent could add a remote to widen its next run.
func remotePorts(run Run, s *Supplied) error {
	configs := usersGitFiles(run).configs
	if repo, found := enclosingRepository(run.Dir); found {
		configs = append(configs, filepath.Join(repo.shared, "config"))
	}
	const source = "git's settings"
	found := newPortFinder()
	for _, path := range configs {
		for _, setting := range readGitConfig(path) {
			switch strings.Replace(setting.Name, ".*.", ".", 1) {
			case "remote.url", "remote.pushurl", "remote.proxy", "http.proxy", "submodule.url":
				found.addURLs(setting.Value, source)
			case "url.insteadof", "url.pushinsteadof":
				found.addURLs(setting.Subsection, source)
			}
		}
	}
	return found.supply(s, "REMOTE_PORTS")
}
