// Package guards tests that the Linux back end holds against races, side doors
// and its own faults. The test binary is its own sandboxed program, so it needs
// only $SANDWITNESS_TEST_BIN, /proc, /dev and a loopback interface that is up.
package guards
