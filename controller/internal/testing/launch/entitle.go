package launch

import (
	"context"
	"fmt"
	"maps"
	"runtime"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/sandwitness/sandwitness/controller/internal/managing/registry"
	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/signing"
)

// entitle returns a built-in runner as it is with a cell's entitlements in place of its own.
func (rs *Runners) entitle(ctx context.Context, runner *Runner, need Need) (*Runner, error) {
	if runner.installed != nil {
		return nil, envelope.BadRequest.Errorf("runner %q has exactly the entitlements that it was signed with, so a cell cannot give it others\n"+
			"hint: remove the cell's entitlements, or give the cell a built-in runner, such as runner: standard", runner.Name)
	}
	held := signing.Entitlements{}
	for name, entitlement := range need.Entitlements {
		held[name] = signing.Entitlement(entitlement)
	}
	if rs.codesign == nil && runtime.GOOS == "darwin" {
		rs.codesign = &signing.Codesign{}
	}
	// macOS reads entitlements from the binary. Elsewhere a worker has those that each request names.
	if rs.codesign != nil && !need.isModelled() {
		var err error
		if runner, err = rs.signedCopy(ctx, runner, held); err != nil {
			return nil, err
		}
	}
	// The process goes on to serve other runs, which must not see these.
	entitled := *runner
	entitled.Self = proto.CloneOf(runner.Self)
	entitled.Self.Entitlements = WireEntitlements(held)
	entitled.forCell, entitled.adHoc = true, !need.isModelled()
	return &entitled, nil
}

// signedCopy starts a copy of a runner that is signed ad hoc. Closing it removes the copy.
func (rs *Runners) signedCopy(ctx context.Context, original *Runner, held signing.Entitlements) (*Runner, error) {
	list, err := held.PropertyList()
	if err != nil {
		return nil, err
	}
	return rs.keep(original.Path+"\x00"+string(list), func() (*Runner, error) {
		signed, err := registry.SignCopy(ctx, original.Path, list, rs.codesign)
		if err != nil {
			return nil, Failure(ctx, "cannot sign a copy of runner %q with the cell's entitlements: %w", original.Name, err)
		}
		same := func(a, b signing.Entitlement) bool {
			return a.Flag == b.Flag && a.JSON == b.JSON && slices.Equal(a.Values, b.Values)
		}
		if !maps.EqualFunc(signed.Manifest.Entitlements, held, same) {
			signed.Discard()
			return nil, envelope.MissingEntitlements.Errorf("codesign gave a copy of runner %q other entitlements than the cell's", original.Name)
		}
		runner, err := Start(ctx, Binary{Name: original.Name, Path: original.Path, signed: signed, standby: true})
		if warnings := held.MacOSWarnings(); err != nil && warnings != nil {
			err = fmt.Errorf("%w\nhint: %s", err, warnings[0])
		}
		return runner, err
	})
}
