// Package leanworker keeps a built-in runner's worker from initialising gRPC, protobuf
// and YAML. A worker is the runner's own binary, so it links them. It never uses them,
// and they would be a quarter of its life. A main package imports this one for its effect.
//
// Code that runs in such a worker may use the protocol's messages only as plain structs.
// It must not marshal, clone or print one, or ask for the name of an enum's value.
//
// It acts only on Linux, and only with the release of Go whose runtime it was checked against.
package leanworker
