// Package kernel stands in, on Linux, for the calls that only macOS or OpenBSD has. It confines nothing.
//
// Under "make test-doubles", those systems' files use each function and constant of this package in place of
// the one with the same name in unix or syscall. If such a file does not compile there, add what it lacks here.
package kernel
