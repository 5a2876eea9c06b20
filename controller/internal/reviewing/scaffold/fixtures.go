package scaffold

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/sandwitness/sandwitness/internal/policy"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// longestSocketName leaves room for a run's own ${WORK} in the address of a unix socket.
const longestSocketName = 20

// fixtures are the files, folders and listening sockets to make under work.
type fixtures map[string]policy.Vnode

func inWork(name string) bool { return strings.HasPrefix(name+"/", work+"/") }

func (f fixtures) add(name string, vnode policy.Vnode) {
	for ; inWork(name); name, vnode = path.Dir(name), policy.Directory {
		f[name] = vnode
	}
}

// written lists the files, and the folders that making those and the sockets does not make.
func (f fixtures) written() *runnerv1.Fixtures {
	parents := map[string]bool{work: true}
	for name := range f {
		parents[path.Dir(name)] = true
	}
	written := &runnerv1.Fixtures{}
	for _, name := range slices.Sorted(maps.Keys(f)) {
		switch {
		case f[name] == policy.RegularFile:
			written.Files = append(written.Files, &runnerv1.FileFixture{Path: withVariables(name), Content: []byte("x")})
		case f[name] == policy.SocketFile:
			listener := fmt.Sprintf("socket-%d", len(written.Listeners)+1)
			written.Listeners = append(written.Listeners, &runnerv1.ListenerFixture{Name: listener, Network: "unix", Path: withVariables(name)})
		case !parents[name]:
			written.Dirs = append(written.Dirs, withVariables(name))
		}
	}
	return written
}
