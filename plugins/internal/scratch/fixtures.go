package scratch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/sandwitness/sandwitness/plugins/internal/tree"
	runnerv1 "github.com/sandwitness/sandwitness/proto/sandwitness/runner/v1"
)

// MakeFixtures makes the request's fixtures, and substitutes its variables in place.
func (d *Dir) MakeFixtures(ctx context.Context, request *runnerv1.RunRequest) error {
	fixtures := request.GetFixtures()
	// Ports are variables, so they are chosen first.
	for _, listener := range fixtures.GetListeners() {
		if err := d.declare(listener); err != nil {
			return fmt.Errorf("listener %q: %w", listener.GetName(), err)
		}
	}
	if err := d.nameListeners(fixtures); err != nil {
		return err
	}
	if err := substitute(d.Variables, request); err != nil {
		return err
	}
	if err := d.makeCopies(ctx, fixtures.GetCopies()); err != nil {
		return err
	}
	if err := d.removeCopied(fixtures.GetFiles()); err != nil {
		return err
	}
	// Links come next, so that the other fixtures are judged by where they land.
	for _, link := range fixtures.GetSymlinks() {
		err := d.place(link.Path, tree.View.Entry, func(path string) error { return os.Symlink(link.Target, path) })
		if err != nil {
			return err
		}
	}
	for _, dir := range fixtures.GetDirs() {
		if err := d.place(dir, tree.View.Resolve, makeDirs); err != nil {
			return err
		}
	}
	for _, file := range fixtures.GetFiles() {
		err := d.place(file.Path, tree.View.Resolve, func(path string) error { return writeFile(path, file) })
		if err != nil {
			return err
		}
	}
	for _, listener := range fixtures.GetListeners() {
		if listener.Network != "unix" {
			continue
		}
		if err := d.place(listener.Path, tree.View.Entry, d.listenUnix); err != nil {
			return err
		}
	}
	return nil
}

// place makes one fixture and its parents, if it lies under ${WORK}.
func (d *Dir) place(path string, resolve func(tree.View, string) string, create func(string) error) error {
	view := tree.View{Dir: d.Path}
	physical := resolve(view, path)
	if !view.Holds(physical) {
		return fmt.Errorf("fixture %q lies outside ${WORK}, at %q: start its path with ${WORK}/ and let no link lead out", path, physical)
	}
	err := makeDirs(filepath.Dir(physical))
	if err == nil {
		err = create(physical)
	}
	if err != nil {
		return fmt.Errorf("fixture %q: %w", path, err)
	}
	return nil
}

// makeDirs is os.MkdirAll with modes that do not depend on the umask.
func makeDirs(path string) error {
	if info, err := os.Lstat(path); err == nil && info.IsDir() {
		return nil
	}
	if err := makeDirs(filepath.Dir(path)); err != nil {
		return err
	}
	if err := os.Mkdir(path, 0o755); err != nil {
		return err
	}
	return os.Chmod(path, 0o755)
}

func writeFile(path string, fixture *runnerv1.FileFixture) error {
	mode := uint32(0o644)
	if fixture.Mode != nil {
		mode = *fixture.Mode
	}
	if mode > 0o7777 {
		return fmt.Errorf("mode %#o has more than permission bits", mode)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(fixture.Content)
	return errors.Join(err, file.Close(), syscall.Chmod(path, mode))
}

// declare gives a listener its variables, and opens it unless it needs a path.
func (d *Dir) declare(listener *runnerv1.ListenerFixture) (err error) {
	name := listener.GetName()
	if _, taken := d.Variables[name]; taken || name == "" {
		return errors.New("the name is empty or is a variable already: choose another")
	}
	loopback := net.IPv4(127, 0, 0, 1)
	var port int
	switch listener.Network {
	case "tcp":
		socket, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: loopback})
		if err != nil {
			return err
		}
		d.serve(socket)
		port = socket.Addr().(*net.TCPAddr).Port
	case "udp":
		socket, err := net.ListenUDP("udp4", &net.UDPAddr{IP: loopback})
		if err != nil {
			return err
		}
		d.receive(socket)
		port = socket.LocalAddr().(*net.UDPAddr).Port
	case "unix":
		listener.Path, err = d.Variables.Expand(cmp.Or(listener.Path, "${WORK}/"+name+".sock"))
		d.Variables[name] = tree.View{Dir: d.Path}.Abs(listener.Path)
		return err
	default:
		return fmt.Errorf("unknown network %q: use tcp, udp or unix", listener.Network)
	}
	d.Variables[name] = "127.0.0.1:" + strconv.Itoa(port)
	d.Variables[name+".port"] = strconv.Itoa(port)
	return nil
}

func (d *Dir) listenUnix(path string) error {
	if limit := len(syscall.RawSockaddrUnix{}.Path) - 1; len(path) > limit {
		return fmt.Errorf("a socket's path holds %d bytes and this has %d: shorten it or the work directory", limit, len(path))
	}
	socket, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return err
	}
	// By the end of the run its path may lead anywhere.
	socket.SetUnlinkOnClose(false)
	d.serve(socket)
	return nil
}

func (d *Dir) serve(listener net.Listener) {
	d.listeners = append(d.listeners, listener)
	arrived := d.watch(listener.Addr())
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			arrived()
			conn.Close()
		}
	}()
}
