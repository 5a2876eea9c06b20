// Package plugins is the SDK for Sandwitness runners. A runner shows what a
// sandbox really allows, by making system calls inside it. You write a [Backend]
// that enforces a policy, and the SDK does the rest:
//
//	func main() { plugins.Serve(myBackend{}) }
//
// # Processes
//
// The controller, which is the sandwitness command, starts your program as the
// runner. The runner is never sandboxed, and serves many specimens in turn. For
// each it makes a scratch directory, ${WORK}, with the fixtures in it, calls
// [Backend.Prepare], and starts your program again as a worker. The worker calls
// [Backend.Apply] and then makes each attempt on that same thread. The two share
// no memory: what Apply needs travels in [Sandbox.Payload] and [Sandbox.Files].
//
// After Apply a worker needs read and write on descriptors that it already has,
// close, and the Go runtime's own calls for memory, threads and signals. Let
// those through whatever the policy says.
//
// If a step kills the worker, a fresh one applies the policy and carries on with
// the next step. Workers and their descendants are killed when the run ends. On
// Linux that includes those that left the worker's session, so a process that a
// back end starts for itself during a run should stay in the runner's session.
// Elsewhere, and when the runner itself is killed, it is the worker's process
// group that ends.
//
// # Evidence
//
// A runner reports evidence and the controller judges it. A failure is not a
// denial: the file may be missing, or the port closed. So after a failed attempt
// the runner makes a control, which finds out whether the attempt could have
// worked with no sandbox. A back end needs no model of its policy, only
// [Sandbox.DenialErrnos]. With one, it can add predictions and a log.
//
// A [Probe] is one kind of attempt with its control. The SDK has probes for
// files, the network, programs, processes, memory and sysctl, and a back end may
// add its own in [Description.Probes]. What a probe creates outside ${WORK} is
// removed after its step, and one that would alter something there is not run
// without the user's consent. A program that spawn starts is held back by the
// policy alone.
//
// # Compatibility
//
// A runner that uses only the names shown here, in the manual and in the
// examples keeps compiling, unless CHANGELOG.md gives an upgrade step. Structs may
// gain fields, so write their literals with field names. [Backend] gains no
// methods: new hooks are optional fields. A runner built with any version works
// with every controller that speaks version 1 of the protocol.
package plugins
