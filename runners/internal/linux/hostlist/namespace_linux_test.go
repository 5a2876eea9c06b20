package hostlist

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/sandwitness/sandwitness/internal/testenv"
)

// stage tells this binary what it has been started again for.
const stage = "HOSTLIST_STAGE"

// noNamespaces is why the tests cannot run, if they cannot.
var noNamespaces error

func TestMain(m *testing.M) {
	var err error
	switch os.Getenv(stage) {
	case "":
		if err = runInNamespaces(); errors.As(err, new(*os.PathError)) {
			noNamespaces = err
			os.Exit(m.Run())
		}
	case "furnish":
		err = furnish()
	case "test":
		if os.Args[len(os.Args)-1] != "client" {
			if err = startServers(); err == nil {
				os.Exit(m.Run())
			}
		} else {
			err = goClient(os.Args[1:])
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

// outside lets TestMain call testenv.
type outside struct{ testing.TB }

func (outside) Helper()                           {}
func (outside) Fatalf(format string, args ...any) { panic(fmt.Sprintf(format, args...)) }

func runInNamespaces() error {
	const ordinaryUser = 1000
	cmd := exec.Command("/proc/self/exe", os.Args[1:]...)
	cmd.Env = append(os.Environ(), stage+"=furnish", "SANDWITNESS_TEST_BIN="+testenv.Bin(outside{}))
	cmd.Stdout, cmd.Stderr = os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER | unix.CLONE_NEWNET | unix.CLONE_NEWNS,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: ordinaryUser, HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: ordinaryUser, HostID: os.Getgid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN, unix.CAP_SYS_ADMIN},
		Pdeathsig:   unix.SIGKILL,
	}
	runtime.LockOSThread() // for Pdeathsig
	return cmd.Run()
}

// furnish sets up the namespaces, gives up its capabilities, and becomes the tests.
func furnish() error {
	runtime.LockOSThread()
	if err := errors.Join(furnishNetwork(), furnishFiles(), unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)); err != nil {
		return err
	}
	os.Setenv(stage, "test")
	return syscall.Exec("/proc/self/exe", os.Args, os.Environ())
}

func furnishFiles() error {
	resolvConf, err := filepath.EvalSymlinks("/etc/resolv.conf")
	if err != nil {
		return err
	}
	// The machine's own daemons have their sockets in /run.
	if err := errors.Join(unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""), unix.Mount("tmpfs", "/run", "tmpfs", 0, "")); err != nil {
		return err
	}
	if _, gone := os.Stat(resolvConf); gone != nil {
		err = errors.Join(os.MkdirAll(filepath.Dir(resolvConf), 0o755), os.WriteFile(resolvConf, nil, 0o644))
	}
	for path, text := range map[string]string{
		resolvConf:           "nameserver " + resolverAddress + "\n",
		"/etc/hosts":         "127.0.0.1 localhost\n203.0.113.12 pinned.example.org\n",
		"/etc/nsswitch.conf": "hosts: files dns\n",
	} {
		ours := "/run/" + filepath.Base(path)
		err = errors.Join(err, os.WriteFile(ours, []byte(text), 0o644), unix.Mount(ours, path, "", unix.MS_BIND, ""))
	}
	return err
}

// furnishNetwork gives the loopback interface more addresses. It then answers for the whole of each one's network.
func furnishNetwork() error {
	four, err4 := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	six, err6 := unix.Socket(unix.AF_INET6, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	up, _ := unix.NewIfreq("lo")
	up.SetUint16(unix.IFF_UP)
	err := errors.Join(err4, err6, unix.IoctlIfreq(four, unix.SIOCSIFFLAGS, up))
	for n, address := range []string{"203.0.113.1", "192.168.7.1", "169.254.7.1"} {
		alias, _ := unix.NewIfreq(fmt.Sprint("lo:", n))
		err = errors.Join(err, alias.SetInet4Addr(netip.MustParseAddr(address).AsSlice()), unix.IoctlIfreq(four, unix.SIOCSIFADDR, alias))
	}
	for _, address := range []string{"2001:db8::10", "2001:db8::11"} {
		request := struct {
			address       [16]byte
			prefix, index uint32
		}{netip.MustParseAddr(address).As16(), 128, 1}
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(six), unix.SIOCSIFADDR, uintptr(unsafe.Pointer(&request))); errno != 0 {
			err = errors.Join(err, errno)
		}
	}
	return errors.Join(err, os.WriteFile("/proc/sys/net/ipv4/ip_unprivileged_port_start", []byte("0"), 0))
}
