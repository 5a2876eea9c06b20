// Package differential holds only tests. They make random system calls in random
// trees under random profiles, and hold each result to the policy model and to
// what the same call gives unconfined. For a long run:
//
//	go test ./runners/internal/linux/differential -v -operations 100000 -seed 2
package differential
