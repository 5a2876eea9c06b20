package adapter

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/host"
	"github.com/sandwitness/sandwitness/internal/policy"
	"github.com/sandwitness/sandwitness/plugins"
	"github.com/sandwitness/sandwitness/runners/internal/linux"
	"github.com/sandwitness/sandwitness/runners/internal/linux/broker"
)

// On Linux a token is a class and a physical path, and is not signed. It needs no signature
// because it never enters a confined process: the runner issues and consumes for those.
const tokenSeparator = ";"

func tokenOf(extension policy.Extension) string {
	return extension.Class + tokenSeparator + extension.Path
}

func parseToken(token string) (policy.Extension, error) {
	class, path, _ := strings.Cut(token, tokenSeparator)
	if !policy.IsIssuable(class) || !strings.HasPrefix(path, "/") {
		return policy.Extension{}, fmt.Errorf("that is not a token: %w", unix.EINVAL)
	}
	return policy.Extension{Class: class, Path: path}, nil
}

// findGranted follows a grant's path to a file that exists.
func findGranted(grant plugins.Grant) (policy.Extension, policy.Vnode, error) {
	if !policy.IsIssuable(grant.Class) {
		return policy.Extension{}, 0, fmt.Errorf("no extension can have the class %q: %w", grant.Class, unix.EINVAL)
	}
	file := policy.Resolve(grant.Path, true, host.Lookup)
	if !file.Exists {
		// The kernel's own error names the cause.
		return policy.Extension{}, 0, cmp.Or(unix.Stat(grant.Path, new(unix.Stat_t)), error(unix.ENOENT))
	}
	return policy.Extension{Class: grant.Class, Path: file.Path}, file.Vnode, nil
}

func systemExtensions() plugins.Extensions { return unconfinedExtensions{} }

// unconfinedExtensions is for a process with no sandbox, which may issue anything and has nothing to gain.
type unconfinedExtensions struct{}

func (unconfinedExtensions) Issue(grant plugins.Grant) (string, error) {
	extension, _, err := findGranted(grant)
	if err != nil {
		return "", err
	}
	return tokenOf(extension), nil
}

func (unconfinedExtensions) Consume(token string) (int64, error) {
	_, err := parseToken(token)
	return 0, err
}

func (unconfinedExtensions) Release(int64) error { return nil }

// brokeredExtensions asks the broker of the enforcer's current worker.
type brokeredExtensions struct{ enforcer *enforcer }

func (b brokeredExtensions) broker() (*broker.Broker, error) {
	switch {
	case b.enforcer.plan.Mode == linux.Kernel:
		return nil, fmt.Errorf("kernel mode has no sandbox extensions, as its rules cannot change; use --enforce exact: %w", errors.ErrUnsupported)
	case b.enforcer.broker == nil:
		return nil, errors.New("no worker is running")
	}
	return b.enforcer.broker, nil
}

func (b brokeredExtensions) Issue(grant plugins.Grant) (string, error) {
	running, err := b.broker()
	if err != nil {
		return "", err
	}
	extension, vnode, err := findGranted(grant)
	if err != nil {
		return "", err
	}
	if err := running.JudgeIssue(extension, vnode); err != nil {
		return "", err
	}
	return tokenOf(extension), nil
}

func (b brokeredExtensions) Consume(token string) (int64, error) {
	running, err := b.broker()
	if err != nil {
		return 0, err
	}
	extension, err := parseToken(token)
	if err != nil {
		return 0, err
	}
	return running.Consume(extension)
}

func (b brokeredExtensions) Release(handle int64) error {
	running, err := b.broker()
	if err != nil {
		return err
	}
	return running.Release(handle)
}
