package ports

import "golang.org/x/sys/unix"

const mapJIT = unix.MAP_JIT
