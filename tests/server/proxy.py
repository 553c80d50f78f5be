"""A loopback proxy that behaves as cognee Cloud is reported to, in front of any server.

It serves the list of datasets only with a closing slash, and has no /users/me.
"""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

DATASETS = "/api/v1/datasets"
PASSED = ("X-Api-Key", "Content-Type")


class Handler(BaseHTTPRequestHandler):
    def handle_any(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.path == DATASETS:
            self.server.redirected.add(self.command)
            self.reply(307, b"", Location=f"{self.server.url}{DATASETS}/")
        elif self.path == "/api/v1/users/me":
            self.reply(404, b'{"detail": "Not Found"}')
        else:
            url = self.server.behind + self.path.removesuffix("/")
            headers = {name: self.headers[name] for name in PASSED if name in self.headers}
            answer = self.server.http.request(self.command, url, content=body, headers=headers)
            self.reply(answer.status_code, answer.content)

    def reply(self, status, body, **headers):
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body)

    do_GET = do_POST = do_DELETE = handle_any

    def log_message(self, *_):
        pass


class CloudProxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, behind):
        super().__init__(("127.0.0.1", 0), Handler)
        self.behind = behind
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.settings = {"COGNEE_BASE_URL": self.url}
        self.redirected = set()  # methods
        limits = httpx.Limits(max_keepalive_connections=0)
        self.http = httpx.Client(timeout=600, trust_env=False, limits=limits)

    def handle_error(self, *_):
        """A request that is under way when the test ends is cut off."""

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()
        self.http.close()
