//go:build linux

package gate

func (t table) legacy() {}
