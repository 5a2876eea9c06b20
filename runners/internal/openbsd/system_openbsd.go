package openbsd

import "golang.org/x/sys/unix"

// System is the running [Kernel].
type System struct{}

func (System) Unveil(path, letters string) error { return unix.Unveil(path, letters) }

func (System) LockUnveil() error { return unix.UnveilBlock() }

func (System) Promise(promises string) error { return unix.PledgePromises(promises) }

func (System) ExecPromise(promises string) error { return unix.PledgeExecpromises(promises) }
