"""A file server on the loopback interface that misbehaves to order."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from crm.io.download import Downloader


class Server(ThreadingHTTPServer):
    """Serves `body` at every path. Each request first takes the next of `faults`, if any is left."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.body = b""
        self.headers = {"ETag": '"one"'}
        self.ranges = True
        self.socks = False  # whether a connection starts as one to a SOCKS 5 proxy
        self.routes = {}  # what to do in place of all that, by the start of the path
        self.faults = []
        self.requests = []
        self.released = threading.Event()

    def downloader(self, **options):
        """One that retries twice without a pause, and brings every request here, whatever host it names."""
        return Downloader(**{"back_off": (0, 0), "transport": ToLoopback(self.server_port)} | options)

    def ranges_asked(self):
        return [headers.get("Range") for _, headers in self.requests]


class ToLoopback(httpx.HTTPTransport):
    def __init__(self, port):
        super().__init__(verify=False)
        self.port = port

    def handle_request(self, request):
        request.url = request.url.copy_with(scheme="http", host="127.0.0.1", port=self.port)
        return super().handle_request(request)


class Handler(BaseHTTPRequestHandler):
    def handle(self):
        if self.server.socks:
            for asked, reply in (
                (3, b"\5\0"),
                (10, b"\5\0\0\1" + bytes(6)),
            ):  # a greeting, and an IPv4 address
                assert self.rfile.read(asked)[0] == 5
                self.wfile.write(reply)
        super().handle()

    def do_CONNECT(self):
        self.answer(407)

    def do_GET(self):
        server = self.server
        server.requests.append((self.path, self.headers))
        routes = [action for start, action in server.routes.items() if self.path.startswith(start)]
        action = routes[0] if routes else server.faults.pop(0) if server.faults else Handler.serve
        with suppress(ConnectionError):
            action(self)

    def answer(self, status, body=b"", headers=None, most=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:most])

    def serve(self, most=None):
        body, headers = self.server.body, self.server.headers
        same = self.headers.get("If-Range") in (None, *headers.values())
        if not (self.server.ranges and same and "Range" in self.headers):
            return self.answer(200, body, headers, most)
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        if start >= len(body):
            return self.answer(416, b"", {"Content-Range": f"bytes */{len(body)}"})
        span = {"Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}"}
        return self.answer(206, body[start:], headers | span, most)

    def log_message(self, *_):
        pass


def answer(status, body=b"", headers=None):
    return lambda handler: handler.answer(status, body, headers)


def cut_after(size):
    return lambda handler: handler.serve(size)


def stall_after(size):
    def stall(handler):
        handler.serve(size)
        handler.server.released.wait(60)

    return stall


@contextmanager
def serving(monkeypatch):
    """A running server. It is the proxy for every other host too, so no request can leave this machine."""
    with Server() as server:
        for name in ("http_proxy", "https_proxy", "all_proxy"):
            monkeypatch.setenv(name, server.url)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.released.set()
            server.shutdown()
