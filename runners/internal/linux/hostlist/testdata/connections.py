"""Prints the median seconds that it takes to connect to a host, make a request and close."""
import base64
import os
import socket
import statistics
import sys
import time
import urllib.parse

host = sys.argv[1]
if "http_proxy" in os.environ:
    proxy = urllib.parse.urlsplit(os.environ["http_proxy"])
    address = socket.gethostbyname(proxy.hostname), proxy.port
    login = base64.b64encode(urllib.parse.unquote(f"{proxy.username}:{proxy.password}").encode()).decode()
    head = f"GET http://{host}/ HTTP/1.1\r\nProxy-Authorization: Basic {login}"
else:
    address, head = (socket.gethostbyname(host), 80), "GET / HTTP/1.1"
request = f"{head}\r\nHost: {host}\r\n\r\n".encode()

times = []
for _ in range(300):
    start = time.perf_counter()
    with socket.socket() as s:
        s.connect(address)
        s.sendall(request)
        assert b" 200 " in s.recv(4096)
    times.append(time.perf_counter() - start)
print(statistics.median(times))
