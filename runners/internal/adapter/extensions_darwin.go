package adapter

import (
	"github.com/sandwitness/sandwitness/plugins"
	"github.com/sandwitness/sandwitness/runners/internal/launch"
)

func systemExtensions() plugins.Extensions { return nativeExtensions{} }

// nativeExtensions calls libsandbox, which a confined worker has opened already.
type nativeExtensions struct{}

func (nativeExtensions) Issue(grant plugins.Grant) (string, error) {
	library, err := launch.Library()
	if err != nil {
		return "", err
	}
	return library.IssueFile(grant.Class, grant.Path)
}

func (nativeExtensions) Consume(token string) (int64, error) {
	library, err := launch.Library()
	if err != nil {
		return 0, err
	}
	return library.Consume(token)
}

func (nativeExtensions) Release(handle int64) error {
	library, err := launch.Library()
	if err != nil {
		return err
	}
	return library.Release(handle)
}
