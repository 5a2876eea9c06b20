//go:build !go1.27

package leanworker

// Go initialises first the packages that import nothing, so this one must import nothing else.
import _ "unsafe" // for go:linkname

// An initState is the first field of the runtime's initTask, of which each package has
// one. If a package is not linked, its variable below is only a variable. The linker
// does not let us name those of the standard library.
type initState uint32

// done makes the runtime pass over a package.
const done initState = 2

// workerEntry is in the environment of a worker that no launcher started.
const workerEntry = "SANDWITNESS_WORKER=1"

//go:linkname environment syscall.runtime_envs
func environment() []string

func init() {
	for _, entry := range environment() {
		if entry == workerEntry {
			skipUnused()
		}
	}
}

func skipUnused() {
	for _, state := range [...]*initState{
		&runnerProtocol, &goPlugin, &goPluginProtocol, &hclog, &netTrace, &hpack,
		&grpc, &grpcLogger, &grpcLog, &grpcHealth, &grpcReflection, &grpcOldReflection, &grpcStatus,
		&protoRandom, &protoJSON, &protoDescriptions, &protoDescriptor, &protoFeatures,
		&protoAny, &protoDuration, &protoEmpty, &protoTimestamp, &oldProtoEmpty,
		&yaml, &yamlParser, &yamlPlugin,
	} {
		*state = done
	}
}

//go:linkname runnerProtocol github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1..inittask
var runnerProtocol initState

//go:linkname goPlugin github.com/hashicorp/go-plugin..inittask
var goPlugin initState

//go:linkname goPluginProtocol github.com/hashicorp/go-plugin/internal/plugin..inittask
var goPluginProtocol initState

//go:linkname hclog github.com/hashicorp/go-hclog..inittask
var hclog initState

//go:linkname netTrace golang.org/x/net/trace..inittask
var netTrace initState

//go:linkname hpack golang.org/x/net/http2/hpack..inittask
var hpack initState

//go:linkname grpc google.golang.org/grpc..inittask
var grpc initState

//go:linkname grpcLogger google.golang.org/grpc/internal/binarylog..inittask
var grpcLogger initState

//go:linkname grpcLog google.golang.org/grpc/binarylog/grpc_binarylog_v1..inittask
var grpcLog initState

//go:linkname grpcHealth google.golang.org/grpc/health/grpc_health_v1..inittask
var grpcHealth initState

//go:linkname grpcReflection google.golang.org/grpc/reflection/grpc_reflection_v1..inittask
var grpcReflection initState

//go:linkname grpcOldReflection google.golang.org/grpc/reflection/grpc_reflection_v1alpha..inittask
var grpcOldReflection initState

//go:linkname grpcStatus google.golang.org/genproto/googleapis/rpc/status..inittask
var grpcStatus initState

//go:linkname protoRandom google.golang.org/protobuf/internal/detrand..inittask
var protoRandom initState

//go:linkname protoJSON google.golang.org/protobuf/internal/encoding/json..inittask
var protoJSON initState

//go:linkname protoDescriptions google.golang.org/protobuf/reflect/protodesc..inittask
var protoDescriptions initState

//go:linkname protoDescriptor google.golang.org/protobuf/types/descriptorpb..inittask
var protoDescriptor initState

//go:linkname protoFeatures google.golang.org/protobuf/types/gofeaturespb..inittask
var protoFeatures initState

//go:linkname protoAny google.golang.org/protobuf/types/known/anypb..inittask
var protoAny initState

//go:linkname protoDuration google.golang.org/protobuf/types/known/durationpb..inittask
var protoDuration initState

//go:linkname protoEmpty google.golang.org/protobuf/types/known/emptypb..inittask
var protoEmpty initState

//go:linkname protoTimestamp google.golang.org/protobuf/types/known/timestamppb..inittask
var protoTimestamp initState

//go:linkname oldProtoEmpty github.com/golang/protobuf/ptypes/empty..inittask
var oldProtoEmpty initState

//go:linkname yaml go.yaml.in/yaml/v4..inittask
var yaml initState

//go:linkname yamlParser go.yaml.in/yaml/v4/internal/libyaml..inittask
var yamlParser initState

//go:linkname yamlPlugin go.yaml.in/yaml/v4/internal/plugin..inittask
var yamlPlugin initState
