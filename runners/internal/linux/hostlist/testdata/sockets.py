"""What a program can see of its sockets. With no argument, it checks what must be as unconfined."""
import errno
import os
import select
import socket
import time
import unittest

from net import query, request

ADDRESS = socket.gethostbyname("allowed.example.org")


def outcome(s):
    select.select([], [s], [])
    return s.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)


def begin(address):
    s = socket.socket()
    s.setblocking(False)
    assert s.connect_ex(address) == errno.EINPROGRESS
    return s


def slow_server():
    """Returns a listener whose queue is full, so that it ignores the next connection."""
    listener = socket.socket()
    listener.bind(("0.0.0.0", 0))
    listener.listen(0)
    port = listener.getsockname()[1]
    return listener, socket.create_connection(("127.0.0.1", port)), (ADDRESS, port)


class Unchanged(unittest.TestCase):
    def test_peer(self):
        six = socket.getaddrinfo("six.example.org", 80)[0][4][0]
        for family, host in (socket.AF_INET, ADDRESS), (socket.AF_INET6, six), (socket.AF_INET6, "::ffff:" + ADDRESS):
            with socket.socket(family) as s:
                s.connect((host, 80))
                self.assertEqual(s.getpeername()[:2], (host, 80))
                self.assertTrue(os.get_blocking(s.fileno()))
                self.assertEqual(s.connect_ex((host, 80)), errno.EISCONN)
                request(s, "peer")

    def test_refused(self):
        with socket.socket() as s:
            self.assertEqual(s.connect_ex((ADDRESS, 81)), errno.ECONNREFUSED)
            s.connect((ADDRESS, 80))
            request(s, "again")
        with begin((ADDRESS, 81)) as s:
            self.assertEqual(outcome(s), errno.ECONNREFUSED)
            self.assertEqual(outcome(s), 0)
        with begin((ADDRESS, 81)) as s:
            select.select([], [s], [])
            self.assertEqual(s.connect_ex((ADDRESS, 81)), errno.ECONNREFUSED)

    def test_no_route(self):
        with socket.socket() as s:
            self.assertEqual(s.connect_ex(("no-route.example.org", 80)), errno.ENETUNREACH)

    def test_connecting_lasts_until_the_server_answers(self):
        listener, first, address = slow_server()
        with listener, first, begin(address) as s:
            self.assertEqual(select.select([], [s], [], 0.1)[1], [])
            self.assertEqual(s.connect_ex(address), errno.EALREADY)
            listener.accept()[0].close()
            self.assertEqual(outcome(s), 0)

    def test_reply_is_from_the_resolver_that_was_asked(self):
        for family, host in (socket.AF_INET, "127.0.0.53"), (socket.AF_INET6, "::ffff:203.0.113.53"):
            with socket.socket(family, socket.SOCK_DGRAM) as s:
                s.sendto(query("allowed.example.org"), (host, 53))
                reply, source = s.recvfrom(512, socket.MSG_PEEK)
                self.assertEqual(source[:2], (host, 53))
                head, tail = bytearray(5), bytearray(5)
                self.assertEqual(s.recvmsg_into([head, tail]), (10, [], socket.MSG_TRUNC, source))
                self.assertEqual(head + tail, reply[:10])

    def test_addresses_are_sorted_and_nothing_is_logged(self):
        def addresses(name):
            return [found[4][0] for found in socket.getaddrinfo(name, 80, type=socket.SOCK_STREAM)]

        self.assertCountEqual(addresses("both.wild.example.org"), [ADDRESS, "2001:db8::10"])
        self.assertEqual(addresses("no-six.wild.example.org")[0], ADDRESS)

    def test_fast_open(self):
        tcp_fastopen_connect, tcp_fastopen_no_cookie = 30, 34
        with socket.socket() as s:
            s.setsockopt(socket.SOL_TCP, tcp_fastopen_connect, 1)
            s.setsockopt(socket.SOL_TCP, tcp_fastopen_no_cookie, 1)
            s.connect((ADDRESS, 80))
            request(s, "fast")


class Relay(unittest.TestCase):
    def test_its_port_takes_no_connection(self):
        listener, first, address = slow_server()
        with listener, first, begin(address) as s, open("/proc/net/tcp") as table:
            local = "0100007F:%04X" % s.getsockname()[1]
            [(host, port)] = [row[2].split(":") for row in map(str.split, table) if row[1] == local and row[3] == "02"]
            relay = socket.inet_ntoa(bytes.fromhex(host)[::-1]), int(port, 16)
            with socket.socket() as other:
                self.assertEqual(other.connect_ex(relay), errno.ECONNREFUSED)
            with socket.socket() as other, self.assertRaises(OSError):
                other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
                other.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEPORT, 1)
                other.bind(relay)


class Bound(unittest.TestCase):
    def test_room_comes_back(self):
        held = []
        with self.assertRaises(OSError) as caught:
            while True:
                held.append(socket.create_connection((ADDRESS, 80)))
        self.assertEqual(caught.exception.errno, errno.ENOBUFS)
        for s in held:
            request(s, "held")
            s.close()
        for _ in range(300):
            with socket.socket() as s:
                while s.connect_ex((ADDRESS, 80)) == errno.ENOBUFS:
                    time.sleep(0.01)
                request(s, "later")


unittest.main(defaultTest="Unchanged")
