// Package examples tests the example runners beside it, and the page that
// teaches how to write one. It exports nothing.
package examples
