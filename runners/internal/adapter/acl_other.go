//go:build !linux

package adapter

// hasACLs matters here only to a prediction about Linux, whose usual file systems have them.
func hasACLs(string) bool { return true }
