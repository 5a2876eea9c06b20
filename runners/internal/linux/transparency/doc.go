// Package transparency holds only tests. They run suites that others wrote, first
// unconfined and then under a profile that traps every kind of call and denies
// nothing that they use, and fail on any case that passes only unconfined.
//
//	make test-transparency
//	make test-transparency RUN=Python/test_socket
//
// The differences that may remain are in testdata/side-doors.txt.
package transparency
