package setup

import "strings"

// remotePorts supplies the ports of this machine at which the user's git settings put a remote or a proxy.
// A repository's own config does not count, as a confined program can add a remote there.
func remotePorts(run Run, s *Supplied) error {
	const source = "git's settings"
	found := newPortFinder()
	for _, path := range usersGitFiles(run).configs {
		if _, trusted := run.Trusted(path); !trusted {
			continue
		}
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
