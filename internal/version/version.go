// Package version holds the version that every Sandwitness binary reports.
package version

// Version is a variable so that a release build can set it with -ldflags.
var Version = "0.2.0"
