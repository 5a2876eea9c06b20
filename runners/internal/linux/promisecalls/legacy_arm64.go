//go:build linux

package promisecalls

func (t table) legacy() {}
