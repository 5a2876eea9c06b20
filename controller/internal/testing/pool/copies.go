package pool

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"path/filepath"

	"google.golang.org/protobuf/proto"

	"github.com/sandwitness/sandwitness/controller/internal/output/envelope"
	"github.com/sandwitness/sandwitness/controller/internal/testing/launch"
	"github.com/sandwitness/sandwitness/internal/filetree"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// maxPackedBytes leaves room in one message for the rest of a request.
const maxPackedBytes = 256 << 20

// prepareCopies checks what the request's fixtures copy. For another machine, it packs that into the request.
func prepareCopies(ctx context.Context, request *runnerv1.RunRequest, runner launch.Identity, remote bool, warn func(string)) error {
	if len(request.Fixtures.GetCopies()) == 0 {
		return nil
	}
	if !runner.Self.GetCopies() {
		return envelope.BadRequest.Errorf("runner %q would ignore fixtures.copy\nhint: use a runner of this version, or write the files under fixtures.files", runner.Name)
	}
	request.Fixtures = proto.CloneOf(request.Fixtures)
	budget, room := filetree.NewBudget(remote), maxPackedBytes
	for _, fixture := range request.Fixtures.Copies {
		source, err := filetree.Survey(ctx, fixture.SourceDir, fixture.Source, "", budget)
		if err == nil && remote {
			fixture.Archive, err = pack(ctx, source, room)
			fixture.SourceDir, room = "", room-len(fixture.Archive)
		} else if err == nil {
			// A runner that was reattached to has a working directory of its own.
			fixture.SourceDir, err = filepath.Abs(fixture.SourceDir)
		}
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err != nil {
			return envelope.BadRequest.Errorf("fixtures.copy: cannot copy %q: %v\nhint: the path is relative to the specimen; name only what the steps need", fixture.Source, err)
		}
		if leftOut := source.LeftOut; len(leftOut) > 0 {
			warn(fmt.Sprintf("fixtures.copy leaves out FIFOs, sockets and devices: %d in %q, such as %s", len(leftOut), fixture.Source, leftOut[0]))
		}
	}
	return nil
}

func pack(ctx context.Context, source *filetree.Tree, room int) ([]byte, error) {
	packed := &boundedBuffer{room: room}
	compressor, _ := gzip.NewWriterLevel(packed, gzip.BestSpeed) // the level is valid
	if err := source.Pack(ctx, compressor); err != nil {
		return nil, err
	}
	err := compressor.Close()
	return packed.data.Bytes(), err
}

type boundedBuffer struct {
	data bytes.Buffer
	room int
}

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > b.room {
		return 0, fmt.Errorf("compressed, it is past the limit of %d MiB for another machine", maxPackedBytes>>20)
	}
	return b.data.Write(p)
}
