"""The clients of an app with planted faults, and the servers that it calls. All are on 127.0.0.1."""

import contextlib
import http.server
import itertools
import socket
import socketserver
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from sessions import PATIENCE


class Job(NamedTuple):
    """Each of `clients` asks for all the paths, one after another."""
    paths: list
    clients: int = 1
    pause: float = 0.02  # before each request
    upload_pauses: tuple = ()  # a POST of a JSON array, which sends 1,000 bytes after each pause
    read_pause: float = 0  # before it reads the response


class Client:
    """`rows` has the time that each request took, under the number in its URL."""

    def __init__(self, port):
        self.port, self.rows, self.numbers = port, [], itertools.count(1)

    def request(self, job, path):
        number, started = next(self.numbers), time.monotonic()
        body = b"[%s]" % b"0".rjust(1000 * len(job.upload_pauses) - 2) if job.upload_pauses else b""
        with socket.socket() as connection:
            connection.settimeout(PATIENCE)
            if job.read_pause:
                connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
            connection.connect(("127.0.0.1", self.port))
            connection.sendall(f"{'POST' if body else 'GET'} {path}?n={number} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
                               f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n"
                               "Connection: close\r\n\r\n".encode())
            for index, pause in enumerate(job.upload_pauses):
                time.sleep(pause)
                connection.sendall(body[index * 1000:][:1000])
            time.sleep(job.read_pause)
            while connection.recv(1 << 20):
                pass
        self.rows.append({"n": number, "path": path, "client_ms": (time.monotonic() - started) * 1000})

    def run_job(self, job):
        for path in job.paths:
            time.sleep(job.pause)
            self.request(job, path)

    def run(self, *jobs):
        """Runs the jobs at the same time."""
        each = [job for job in jobs for _ in range(job.clients)]
        with ThreadPoolExecutor(len(each)) as pool:
            list(pool.map(self.run_job, each))


class Dependency(http.server.BaseHTTPRequestHandler):
    """Answers after ?ms= with ?status=, and sends the body ?body_ms= later."""
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        query = {key: int(value) for key, value in parse_qsl(urlsplit(self.path).query) if value.isdigit()}
        time.sleep(query.get("ms", 0) / 1000)
        with contextlib.suppress(ConnectionError):  # the caller may have given up
            self.wfile.write(b"HTTP/1.1 %d Done\r\nContent-Length: 2\r\n\r\n" % query.get("status", 200))
            time.sleep(query.get("body_ms", 0) / 1000)
            self.wfile.write(b"ok")


class Device(socketserver.StreamRequestHandler):
    """Reads a line of delays in ms, and sends a line after each."""
    disable_nagle_algorithm = True

    def handle(self):
        for ms in self.rfile.readline().split():
            time.sleep(int(ms) / 1000)
            self.wfile.write(b"ok\n")


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 128


@contextlib.contextmanager
def serving(handler):
    """Yields the port, as text."""
    with Server(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield str(server.server_address[1])
        finally:
            server.shutdown()
