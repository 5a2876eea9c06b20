//go:build !linux

package plugins

// currentNetwork is always the same, as there are no network namespaces here.
func currentNetwork() networkID { return networkID{} }
