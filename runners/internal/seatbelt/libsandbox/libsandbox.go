//go:build darwin || linux

// Package libsandbox calls Apple's library without cgo. It builds on Linux only
// to be tested against a double.
package libsandbox

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"unsafe"

	"github.com/ebitengine/purego"
	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/runners/internal/seatbelt"
)

// A Library has every symbol resolved, as a profile may forbid that later.
type Library struct {
	createParams, setParam, freeParams     uintptr
	compile, freeError, freeProfile, apply uintptr
	check, lookUp, errno                   uintptr
	issueFile, consume, release, free      uintptr
	// These two are the addresses of 32-bit variables.
	noReport, bootstrapPort uintptr
	// stacked is set where variadic arguments go on the stack.
	stacked bool
}

// Open loads the system's library. Neither file is on disk: both are in the
// loader's shared cache.
func Open() (*Library, error) {
	return open("/usr/lib/libsandbox.1.dylib", "/usr/lib/libSystem.B.dylib")
}

func open(paths ...string) (*Library, error) {
	var handles []uintptr
	for _, path := range paths {
		handle, err := purego.Dlopen(path, purego.RTLD_NOW|purego.RTLD_LOCAL)
		if err != nil {
			return nil, fmt.Errorf("load %s: %w", path, err)
		}
		handles = append(handles, handle)
	}
	l := &Library{stacked: runtime.GOOS == "darwin" && runtime.GOARCH == "arm64"}
	for name, address := range map[string]*uintptr{
		"sandbox_create_params": &l.createParams, "sandbox_set_param": &l.setParam, "sandbox_free_params": &l.freeParams,
		"sandbox_compile_string": &l.compile, "sandbox_free_error": &l.freeError, "sandbox_free_profile": &l.freeProfile,
		"sandbox_apply": &l.apply, "sandbox_check": &l.check, "SANDBOX_CHECK_NO_REPORT": &l.noReport,
		"bootstrap_look_up": &l.lookUp, "bootstrap_port": &l.bootstrapPort, "__error": &l.errno,
		"sandbox_extension_issue_file": &l.issueFile, "sandbox_extension_consume": &l.consume, "sandbox_extension_release": &l.release,
		"free": &l.free,
	} {
		for _, handle := range handles {
			if *address == 0 {
				*address, _ = purego.Dlsym(handle, name) // the next library may have it
			}
		}
		if *address == 0 {
			return nil, fmt.Errorf("this system's libsandbox lacks %s", name)
		}
	}
	return l, nil
}

// A Profile is a compiled program.
type Profile uintptr

// ErrRefused is wrapped by the error for a profile that does not compile.
var ErrRefused = errors.New("libsandbox refuses the profile")

// Compile changes nothing in this process.
func (l *Library) Compile(program *seatbelt.Program) (profile Profile, err error) {
	err = program.Stage(func(source string, values map[string]string) error {
		var memory arguments
		defer memory.Unpin()
		params, _, _ := purego.SyscallN(l.createParams)
		if params == 0 {
			return errors.New("sandbox_create_params failed")
		}
		defer purego.SyscallN(l.freeParams, params)
		for key, value := range values {
			if strings.Contains(key+value, "\x00") {
				return fmt.Errorf("%w: the parameter %q holds a NUL byte", ErrRefused, key)
			}
			if rc, errno := l.call(l.setParam, params, memory.text(key), memory.text(value)); rc != 0 {
				return fmt.Errorf("sandbox_set_param %q: %w", key, errno)
			}
		}
		message := new(uintptr)
		compiled, _, _ := purego.SyscallN(l.compile, memory.text(source), params, memory.pin(unsafe.Pointer(message)))
		if profile = Profile(compiled); profile != 0 {
			return nil
		}
		if *message == 0 {
			return fmt.Errorf("%w, and gives no reason", ErrRefused)
		}
		defer purego.SyscallN(l.freeError, *message)
		return fmt.Errorf("%w: %s", ErrRefused, strings.TrimSpace(unix.BytePtrToString(at[byte](*message))))
	})
	return profile, err
}

// Free releases a profile.
func (l *Library) Free(profile Profile) { purego.SyscallN(l.freeProfile, uintptr(profile)) }

// Apply confines this process and its children, for good.
func (l *Library) Apply(profile Profile) error {
	if rc, errno := l.call(l.apply, uintptr(profile)); rc != 0 {
		return fmt.Errorf("sandbox_apply: %w (the usual cause is that the process is in a sandbox already)", errno)
	}
	return nil
}

// Sandboxed asks the kernel whether a process has a profile.
func (l *Library) Sandboxed(pid int) bool {
	rc, _ := l.call(l.check, l.variadic(pid, 0, 0, 0)...)
	return rc == 1
}

// Check returns 0 for allowed, 1 for denied, or -1 and the cause. It keeps the
// query out of the log, where it would look like a violation.
func (l *Library) Check(pid int, query seatbelt.Query) (int32, syscall.Errno) {
	if strings.Contains(query.Operation+query.Value, "\x00") {
		return -1, syscall.EINVAL
	}
	var memory arguments
	defer memory.Unpin()
	filter := uint32(query.Filter) | *at[uint32](l.noReport)
	return l.call(l.check, l.variadic(pid, memory.text(query.Operation), uintptr(filter), memory.text(query.Value))...)
}

// variadic lays out the arguments of sandbox_check. On Apple's arm64 the variadic
// one is read from the stack, so five fillers use up x3 to x7.
func (l *Library) variadic(pid int, operation, filter, value uintptr) []uintptr {
	if l.stacked {
		return []uintptr{uintptr(pid), operation, filter, 0, 0, 0, 0, 0, value}
	}
	return []uintptr{uintptr(pid), operation, filter, value}
}

// LookUp returns launchd's kern_return_t for a service. The send right is kept:
// a process has only one name for each service's port.
func (l *Library) LookUp(service string) int32 {
	var memory arguments
	defer memory.Unpin()
	kr, _ := l.call(l.lookUp, uintptr(*at[uint32](l.bootstrapPort)), memory.text(service), memory.pin(unsafe.Pointer(new(uint32))))
	return kr
}

// call is for a function that returns an int.
func (l *Library) call(function uintptr, args ...uintptr) (int32, syscall.Errno) {
	rc, errno := l.callWide(function, args...)
	return int32(rc), errno
}

// callWide keeps all 64 bits of the result. Nothing else clears errno before
// the call, and purego reports errno only on macOS.
func (l *Library) callWide(function uintptr, args ...uintptr) (uintptr, syscall.Errno) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	address, _, _ := purego.SyscallN(l.errno)
	errno := at[int32](address)
	*errno = 0
	rc, _, reported := purego.SyscallN(function, args...)
	return rc, syscall.Errno(cmp.Or(int32(reported), *errno))
}

// at points into C's memory.
func at[T any](address uintptr) *T { return *(**T)(unsafe.Pointer(&address)) }

// arguments keeps Go's memory in place while C has its address.
type arguments struct{ runtime.Pinner }

func (a *arguments) pin(pointer unsafe.Pointer) uintptr {
	a.Pin(pointer)
	return uintptr(pointer)
}

func (a *arguments) text(s string) uintptr {
	return a.pin(unsafe.Pointer(&append([]byte(s), 0)[0]))
}
