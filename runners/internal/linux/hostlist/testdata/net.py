"""Clients that know nothing of proxies. The first argument names one, and the rest are its own."""
import socket
import sys


def request(s, word):
    s.sendall(f"GET /{word} HTTP/1.0\r\n\r\n".encode())
    assert b" 200 " in s.recv(4096)


def tcp(host, word):
    request(socket.create_connection((host, 80)), word)


def mapped(host, word):
    s = socket.socket(socket.AF_INET6)
    s.connect(("::ffff:" + socket.gethostbyname(host), 80))
    request(s, word)


def mail(host, word):
    s = socket.create_connection((host, 25))
    assert s.recv(100) == b"220 ready\n"
    s.sendall(f"HELO {word}\r\n".encode())
    s.recv(1)


def unix(path, word):
    s = socket.socket(socket.AF_UNIX)
    s.connect(path)
    s.sendall(word.encode())
    s.recv(1)


def datagram_socket(family=socket.AF_INET):
    s = socket.socket(family, socket.SOCK_DGRAM)
    ip_recverr = 11  # so that recv does not wait for a server that is not there
    s.setsockopt(socket.SOL_IP, ip_recverr, 1)
    return s


def udp(host, port, word):
    s = datagram_socket()
    s.sendto(word.encode(), (host, int(port)))
    if port != "53":  # where nothing need answer what is not a lookup
        s.recv(100)


def query(name):
    labels = b"".join(bytes([len(label)]) + label.encode() for label in name.split("."))
    return b"id\1\0\0\1\0\0\0\0\0\0" + labels + b"\0\0\1\0\1"


def ask(server, how, name):
    family = socket.AF_INET6 if ":" in server else socket.AF_INET
    s = socket.socket(family) if how == "tcp" else datagram_socket(family)
    message = query(name)
    if how == "udp":
        s.sendto(message, (server, 53))
    else:
        s.connect((server, 53))
        s.sendall(len(message).to_bytes(2, "big") + message if how == "tcp" else message)
    assert s.recv(512).endswith(socket.inet_aton("203.0.113.10"))


def fill(host):
    """Sends until every buffer on the way is full, and says how much that was."""
    s, sent = socket.create_connection((host, 9), timeout=0.3), 0
    try:
        while True:
            sent += s.send(bytes(1 << 16))
    except TimeoutError:
        print(sent)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
