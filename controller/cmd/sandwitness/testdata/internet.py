#!/usr/bin/env python3
"""Runs a command in a network namespace of its own, which has a small internet.

Every name under .test leads to 192.0.2.10, but inside.test leads to 10.0.0.10 and lo.test to 127.0.0.1.
All serve $WORK/www on ports 80 and 8080. 127.0.0.1:3128 is a proxy.
Each lookup and each request is added to $WORK/seen.
"""
import fcntl, http.server, os, socket, struct, subprocess, sys, threading, urllib.parse

WORK, SIOCSIFADDR = os.environ["WORK"], 0x8916
PUBLIC, PRIVATE = "192.0.2.10", "10.0.0.10"


def enter():
    command = ["bwrap", "--dev-bind", "/", "/", "--unshare-net", "--unshare-user", "--uid", "0", "--gid", "0", "--die-with-parent",
               "--cap-add", "CAP_NET_ADMIN", "--cap-add", "CAP_NET_BIND_SERVICE"]
    for name, text in {"resolv.conf": "nameserver 127.0.0.53\n", "nsswitch.conf": "hosts: files dns\n"}.items():
        with open(f"{WORK}/{name}", "w") as file:
            file.write(text)
        command += ["--ro-bind", file.name, os.path.realpath("/etc/" + name)]
    if os.path.isdir("/var/run/nscd"):
        command += ["--tmpfs", os.path.realpath("/var/run/nscd")]
    os.execvp("bwrap", command + [sys.executable, __file__, "--inside"] + sys.argv[1:])


def note(line):
    with open(WORK + "/seen", "a") as file:
        print(line, file=file)


def resolve(server):
    while True:
        query, client = server.recvfrom(512)
        labels, at = [], 12
        while query[at]:
            labels.append(query[at + 1:at + 1 + query[at]].decode())
            at += 1 + query[at]
        name, answer = ".".join(labels), b""
        note("lookup " + name)
        if query[at + 1:at + 3] == b"\0\1" and name.endswith(".test"):
            answer = struct.pack("!HHHIH", 0xC00C, 1, 1, 60, 4) + socket.inet_aton({"inside.test": PRIVATE, "lo.test": "127.0.0.1"}.get(name, PUBLIC))
        server.sendto(query[:2] + struct.pack("!5H", 0x8180, 1, bool(answer), 0, 0) + query[12:at + 5] + answer, client)


class Site(http.server.SimpleHTTPRequestHandler):
    def translate_path(self, path):
        return WORK + "/www" + urllib.parse.unquote(urllib.parse.urlsplit(path).path)

    def do_CONNECT(self):  # The requests that follow are served as any others.
        self.send_response(200)
        self.end_headers()
        self.close_connection = False

    def log_message(self, *_):
        note(f"{'proxy' if self.server.server_address[1] == 3128 else 'request'} {self.headers['Host']} {self.path}")


class Server(http.server.ThreadingHTTPServer):
    def server_bind(self):  # The inherited one looks a name up.
        self.socket.bind(self.server_address)


if sys.argv[1] != "--inside":
    enter()
note("start")
resolver = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
for label, address in {b"lo:1": PUBLIC, b"lo:2": PRIVATE}.items():
    fcntl.ioctl(resolver, SIOCSIFADDR, struct.pack("16sH2x4s16x", label, socket.AF_INET, socket.inet_aton(address)))
resolver.bind(("127.0.0.53", 53))
threading.Thread(target=resolve, args=[resolver], daemon=True).start()
for port in 80, 8080, 3128:
    threading.Thread(target=Server(("", port), Site).serve_forever, daemon=True).start()
sys.exit(subprocess.call(sys.argv[2:]))
