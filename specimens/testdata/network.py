"""Checks what confined programs can reach, and who can reach them. It starts in new user and network namespaces."""
import contextlib, ctypes, os, subprocess, sys, unittest

USER, EXEC, APPS = sys.argv[1:]
TOP = os.getcwd()
HERE, THERE, HERE6, METADATA = "192.0.2.1", "192.0.2.2", "2001:db8::1", "169.254.7.7"

# Both the test and the confined program have these.
SHARED = '''
import errno, fcntl, os, struct, subprocess
from socket import *
kept = []
def new(address, kind):
    s = socket(AF_UNIX if isinstance(address, str) else AF_INET6 if ":" in address[0] else AF_INET, kind)
    kept.append(s)
    return s
def serve(address, kind=SOCK_STREAM, options=(), backlog=9):
    s = new(address, kind)
    for option in options:
        s.setsockopt(*option)
    s.bind(address)
    if kind == SOCK_STREAM:
        s.listen(backlog)
    return s
def dial(address, timeout=None):
    s = new(address, SOCK_STREAM)
    s.settimeout(timeout)
    s.connect(address)
    return s
def attempt(code):
    try:
        exec(code, globals())
        return "ok"
    except OSError as error:
        return errno.errorcode.get(error.errno, repr(error))
    except Exception as error:
        return repr(error)
'''
exec(SHARED)
libc = ctypes.CDLL(None, use_errno=True)


def ip(*commands):
    subprocess.run(["ip", "-batch", "-"], input="\n".join(commands), text=True, check=True)


NEAR = os.open("/proc/self/ns/net", os.O_RDONLY)
assert libc.unshare(0x40000000) == 0  # CLONE_NEWNET
FAR = os.open("/proc/self/ns/net", os.O_RDONLY)
ip(f"link add far type veth peer name near netns /proc/{os.getpid()}/fd/{NEAR}", f"address add {THERE}/24 dev far",
   "address add 2001:db8::2/64 dev far nodad", f"address add {METADATA}/16 dev far", "link set far up", "link set lo up")
assert libc.setns(NEAR, 0) == 0
ip(f"address add {HERE}/24 dev near", f"address add {HERE6}/64 dev near nodad", "address add 169.254.7.1/16 dev near",
   "link set near up", "link set lo up")
for folder in "home", "work", "tmp":
    os.mkdir(folder)
os.chdir("work")


@contextlib.contextmanager
def other_machine():
    assert libc.setns(FAR, 0) == 0
    yield
    assert libc.setns(NEAR, 0) == 0


class Sockets(unittest.TestCase):
    def confine(self, *options):
        become = ["unshare", "--map-user=1000", "--map-group=1000"] if USER == "ordinary" else []
        loop = SHARED + "import sys\nfor line in sys.stdin: print(attempt(line), flush=True)"
        self.program = subprocess.Popen([*become, EXEC, *options, sys.executable, "-c", loop], text=True, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        env={"PATH": os.environ["PATH"], "HOME": TOP + "/home", "TMPDIR": TOP + "/tmp"})
        self.addCleanup(self.program.communicate)

    def tearDown(self):
        while kept:
            kept.pop().close()

    def inside(self, code, want="ok"):
        print(code, file=self.program.stdin, flush=True)
        self.assertEqual(self.program.stdout.readline().strip(), want, code)

    def test_unix_sockets(self):
        self.confine("-f", APPS + "/agent.sb")
        for name in "mine", TOP + "/tmp/mine", "\0mine":
            self.inside(f"serve({name!r}); dial({name!r})")
        for name in "theirs", TOP + "/theirs", "\0theirs":
            serve(name)
            self.inside(f"dial({name!r})", "EPERM")
        os.link(TOP + "/theirs", "hard")
        self.inside("dial('hard')", "EPERM")
        self.inside("os.symlink('../theirs', 'soft'); dial('soft')", "EPERM")
        self.inside("os.rename('mine', 'moved'); dial('moved')")
        self.inside("os.rename('theirs', 'moved'); dial('moved')", "EPERM")
        self.inside("serve('log', SOCK_DGRAM); new('', SOCK_DGRAM).sendto(b'x', 'log')")
        self.inside("serve('../outside')", "EPERM")
        self.inside(r"serve('\0/tmp/.X11-unix/X0')", "EPERM")
        # A name is the program's only while it has the socket, and only for that type.
        self.inside(r"serve('\0passed').close(); serve('\0theirs', SOCK_DGRAM)")
        serve("\0passed")
        self.inside(r"dial('\0passed')", "EPERM")
        self.inside(r"dial('\0theirs')", "EPERM")
        self.inside(r"s = serve('\0heir'); child = subprocess.Popen('cat', stdin=-1, pass_fds=[s.fileno()]); s.close(); dial('\0heir'); child.communicate()")

    def test_own_listeners(self):
        self.confine("-f", APPS + "/agent.sb", "-D", "NAMED_PORTS=2000")
        for port, (bound, dialled) in enumerate([("127.0.0.1", "127.0.0.1"), ("::1", "::1"), ("0.0.0.0", "0.0.0.0"), ("::", "127.0.0.1"),
                                                 ("::", "::1"), ("::ffff:127.0.0.1", "::ffff:127.0.0.1")], 3000):
            for timeout in None, 60:
                self.inside(f"s = serve(({bound!r}, {port}), options=[(SOL_SOCKET, SO_REUSEADDR, 1)]); dial(({dialled!r}, {port}), {timeout}).send(b'x')")
                self.inside("assert s.accept()[0].recv(1) == b'x'; s.close()")
        self.inside("dial(('127.0.0.1', 2999))", "ECONNREFUSED")
        for port in 80, 443, 2000, 2001:
            serve(("::", port))
            for host in "127.0.0.1", "127.0.0.2", "0.0.0.0", "::1", "::ffff:127.0.0.1", HERE, HERE6, "::ffff:" + HERE:
                self.inside(f"dial(({host!r}, {port}))", "ok" if port == 2000 else "EPERM")
        # To have the port at another address, to share it, or to have had it, is not to own it.
        serve(("127.0.0.1", 2002))
        self.inside("serve(('::1', 2002)); dial(('::1', 2002))")
        self.inside("dial(('127.0.0.1', 2002))", "EPERM")
        share = [(SOL_SOCKET, SO_REUSEPORT, 1)]
        serve(("127.0.0.1", 2003), options=share)
        self.inside(f"serve(('0.0.0.0', 2003), options={share})")
        self.inside("dial(('127.0.0.1', 2003))", "EPERM")
        self.inside("serve(('127.0.0.1', 2004)).close()")
        serve(("127.0.0.1", 2004))
        self.inside("dial(('127.0.0.1', 2004))", "EPERM")
        serve(("::", 2005), options=[(IPPROTO_IPV6, IPV6_V6ONLY, 1)])
        self.inside("serve(('127.0.0.1', 2005)); dial(('127.0.0.1', 2005))")

    def test_a_waiting_connection_does_not_pass_to_the_next_listener(self):
        self.confine("-f", APPS + "/agent.sb")
        wait = "import select; select.select([], [c], [])"
        for port in 2010, 2011:
            self.inside(f"at = ('127.0.0.1', {port}); s = serve(at, backlog=0); dial(at)")
            self.inside("c = new(at, SOCK_STREAM); c.setblocking(False); c.connect(at)", "EINPROGRESS")
            self.inside("c.setsockopt(SOL_IP, 21, 0)", "EPERM")  # IP_MINTTL
            if port == 2010:
                self.inside(f"s.accept(); {wait}; c.getpeername()")
            else:
                self.inside("s.close()")
                serve(("127.0.0.1", port), options=[(SOL_SOCKET, SO_REUSEADDR, 1)])
                self.inside(f"{wait}; c.getpeername()", "ENOTCONN")

    def test_other_machines_are_reached_but_not_link_local_ones(self):
        with other_machine():
            serve(("0.0.0.0", 80))
            resolver = serve((THERE, 53), SOCK_DGRAM)
        dial((METADATA, 80))
        self.confine("-f", APPS + "/agent.sb")
        self.inside(f"dial(({THERE!r}, 80))")
        self.inside(f"dial(({METADATA!r}, 80))", "EPERM")
        self.inside(f"dial(('::ffff:{METADATA}', 80))", "EPERM")
        for start in "serve(('0.0.0.0', 0), SOCK_DGRAM)", "socket(AF_INET, SOCK_DGRAM)":
            self.inside(f"s = {start}; s.settimeout(60); s.sendto(b'?', ({THERE!r}, 53))")
            client = resolver.recvfrom(1)[1]
            with other_machine():
                new(client, SOCK_DGRAM).sendto(b"stranger", client)
            resolver.sendto(b"answer", client)
            self.inside("assert s.recv(9) == b'answer'")
        for profile in "curl", "git", "npm":
            for host, reached in (METADATA, False), (THERE, profile != "npm"):
                code = f"import socket; socket.socket().connect(({host!r}, 80))"
                run = subprocess.run([EXEC, "-f", f"{APPS}/{profile}.sb", sys.executable, "-I", "-c", code], capture_output=True, text=True,
                                     env={"HOME": TOP + "/home", "TMPDIR": TOP + "/tmp"})
                self.assertEqual((run.returncode == 0, "PermissionError" in run.stderr), (reached, not reached), (profile, host, run.stderr))

    def test_localhost_is_any_address_of_this_machine(self):
        serve(("0.0.0.0", 4030))
        with other_machine():
            serve(("0.0.0.0", 4030))
        rules = '(version 1)(allow default)(%s network*)(%s network-outbound (remote ip "localhost:*"))'
        for verdicts, here, there in (("deny", "allow"), "ok", "EPERM"), (("allow", "deny"), "EPERM", "ok"):
            self.confine("-p", rules % verdicts)
            for host, want in (HERE, here), ("127.0.0.1", here), (THERE, there), ("127.0.0.2", "EPERM"):
                self.inside(f"dial(({host!r}, 4030))", want)
        self.confine("-p", '(version 1)(allow default)(deny network-inbound)(allow network-inbound (local ip "localhost:*"))')
        self.inside(f"s = serve(({HERE!r}, 4031), SOCK_DGRAM); s.settimeout(60)")
        with other_machine():
            new((HERE,), SOCK_DGRAM).sendto(b"far", (HERE, 4031))
        new((HERE,), SOCK_DGRAM).sendto(b"near", (HERE, 4031))
        self.inside("assert s.recv(9) == b'near'")
        if USER == "root":  # some kernels let only root put a filter on a TCP socket
            self.inside(f"serve(({HERE!r}, 4031))")
            dial((HERE, 4031))
            with other_machine():
                self.assertRaises(TimeoutError, dial, (HERE, 4031), 0.3)  # the filter drops the handshake

    def test_localhost_servers_are_closed_to_other_machines(self):
        plain = '(version 1)(allow default)(deny network-inbound)(allow network-inbound (local ip "%s:*"))'
        for port, options, closed in (4000, ["-f", APPS + "/agent.sb"], True), (4010, ["-p", plain % "localhost"], True), (4020, ["-p", plain % "*"], False):
            self.confine(*options)
            self.inside("s = socket(); s.listen(); open('port', 'w').write(str(s.getsockname()[1])); kept.append(s)")
            self.inside(f"serve(('0.0.0.0', {port})); s = serve(('::', {port + 1}))")
            if closed:
                self.inside("s.setsockopt(SOL_SOCKET, SO_BINDTODEVICE, b'')", "EPERM")
            with open("port") as unbound:
                servers = [(HERE, int(unbound.read())), (HERE, port), (HERE, port + 1), (HERE6, port + 1)]
            for host, at in servers:
                dial(("::1" if ":" in host else "127.0.0.1", at))
                with other_machine():
                    self.assertEqual(attempt(f"dial(({host!r}, {at}))"), "ECONNREFUSED" if closed else "ok")
            for bound, host, near in ("0.0.0.0", HERE, "127.0.0.1"), ("::", HERE6, "::1"), ("::", HERE, "127.0.0.1"):
                self.inside(f"s = serve(({bound!r}, {port}), SOCK_DGRAM); s.settimeout(60)")
                self.inside("import ctypes; assert ctypes.CDLL(None).connect(s.fileno(), bytes(16), 16) == 0")  # disconnects
                if closed:
                    self.inside("s.setsockopt(SOL_SOCKET, 27, 0)", "EPERM")  # SO_DETACH_FILTER
                with other_machine():
                    new((host,), SOCK_DGRAM).sendto(b"far", (host, port))
                if not closed:
                    self.inside("assert s.recv(9) == b'far'")
                new((near,), SOCK_DGRAM).sendto(b"near", (near, port))
                self.inside("assert s.recv(9) == b'near'; s.close()")

    def test_interfaces_are_listed_and_not_changed(self):
        self.confine("-f", APPS + "/agent.sb")
        self.inside("assert 'near' in dict(if_nameindex()).values()")
        self.inside("socket(AF_NETLINK, SOCK_RAW, 4)", "EPERM")  # NETLINK_SOCK_DIAG
        # RTM_NEWADDR, for 198.51.100.1 on lo.
        self.inside("m = struct.pack('IHHII4BIHH4B', 32, 20, 0x405, 0, 0, AF_INET, 32, 0, 0, 1, 8, 2, 198, 51, 100, 1)")
        for send in "s.send(m)", "s.sendto(m, (0, 0))", "s.sendmsg([m], [], 0, (0, 0))":
            self.inside(f"s = socket(AF_NETLINK, SOCK_RAW); {send}; assert struct.unpack_from('i', s.recv(99), 16) == (-errno.EPERM,)")
        self.inside("fcntl.ioctl(socket(), 0x8914, struct.pack('16s24x', b'near'))", "EPERM")  # SIOCSIFFLAGS


unittest.main(argv=sys.argv[:1])
