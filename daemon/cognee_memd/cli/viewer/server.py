"""Serves the page, and passes its calls on to the daemon."""

from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import ThreadingTCPServer
from typing import Any

import msgspec

from cognee_memd.base.errors import UserError
from cognee_memd.cli.viewer import markdown
from cognee_memd.cli.viewer.access import Access
from cognee_memd.rpc.client import DEFAULT_TIMEOUT_SECONDS, Client, NoReply, NotRunning

ADDRESS = "127.0.0.1"
STATIC = Path(__file__).with_name("static")
MAX_BODY_BYTES = 1 << 20
SILENCE_SECONDS = 30

# What the page may call, and with what besides `dataset`. It never sets env, cwd or pid.
ALLOWED = {
    "browse.scopes": set(),
    "browse.sessions": {"project", "before"},
    "browse.session": {"session", "offset"},
    "browse.turn": {"id"},
    "browse.marked": {"project", "offset"},
    "browse.injections": {"project", "before"},
    "browse.files": {"project", "path", "offset"},
    "browse.file": {"project", "path", "offset"},
    "browse.syncs": set(),
    "browse.session_ids": {"session"},
    "browse.search": {"project", "query", "limit"},
    "browse.project": {"project"},
    "browse.seen": {"project", "versions"},
    "browse.remember": {"project", "text", "rule"},
    "browse.pins": {"ids"},
    "disputes.settle": {"id", "verdict"},
    "proposals.settle": {"ids", "accept"},
    "forget.preview": {"ids"},
    "restore": {"id"},
    "scope": {"id", "scope", "files"},
    "retire": {"id", "retired"},
    "show": {"id"},
    "browse.changes": {"after"},
    "browse.health": {"project"},
    "lessons.search": {"project", "query", "path"},
    "stats": {"project", "days"},
    "status": set(),
    "latency": set(),
    "pin": {"id", "pinned"},
    "correct": {"id", "text"},
    "forget": {"ids"},
}
CONTENT_TYPES = {
    ".html": "text/html; charset=utf-8",
    ".js": "text/javascript; charset=utf-8",
    ".css": "text/css; charset=utf-8",
    ".svg": "image/svg+xml",
}
HEADERS = {
    # Trusted types with no policy: the browser itself refuses to parse a string as markup.
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
        " connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
        " require-trusted-types-for 'script'; trusted-types 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Refused(Exception):
    def __init__(self, status: HTTPStatus, reason: str) -> None:
        super().__init__(reason)
        self.status = status


class Viewer(ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True
    request_queue_size = 64

    def __init__(
        self, port: int, client: Client, dataset: str, on_opened: Callable[[str], None]
    ) -> None:
        """`on_opened` is given the next link, each time that one has been used."""
        super().__init__((ADDRESS, port), Handler)
        self.port = self.server_address[1]
        self.client = client
        self.dataset = dataset
        self.on_opened = on_opened
        self.access = Access()
        self.files = {
            f"/{file.relative_to(STATIC).as_posix()}": file
            for file in STATIC.rglob("*")
            if file.suffix in CONTENT_TYPES
        } | {"/": STATIC / "index.html"}

    @property
    def link(self) -> str:
        """A browser sends no fragment anywhere, in a request or in a Referer."""
        return f"http://{ADDRESS}:{self.port}/#ticket={self.access.ticket}"


class Handler(BaseHTTPRequestHandler):
    server: Viewer
    timeout = SILENCE_SECONDS

    def do_GET(self) -> None:
        self._answer(self._file)

    def do_POST(self) -> None:
        self._answer(self._call)

    def handle(self) -> None:
        with suppress(ConnectionError):  # the tab was closed
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        """What a user looks at is not logged."""

    def _answer(self, produce: Callable[[], tuple[str, bytes]]) -> None:
        status = HTTPStatus.OK
        try:
            self._check_host()
            content_type, body = produce()
        except (Refused, UserError, OSError) as error:
            status = error.status if isinstance(error, Refused) else HTTPStatus.BAD_REQUEST
            content_type, body = as_json({"error": str(error)})
        self.send_response(status)
        described = {"Content-Type": content_type, "Content-Length": str(len(body))}
        for name, value in (HEADERS | described).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)

    def _check_host(self) -> None:
        """A site can point its own name at loopback, but the browser still sends that name."""
        port = self.server.port
        if self.headers["Host"] not in (f"{ADDRESS}:{port}", f"localhost:{port}"):
            raise Refused(HTTPStatus.FORBIDDEN, f"the viewer answers only at {ADDRESS}:{port}")

    def _file(self) -> tuple[str, bytes]:
        if file := self.server.files.get(self.path.partition("?")[0]):
            return CONTENT_TYPES[file.suffix], file.read_bytes()
        raise Refused(HTTPStatus.NOT_FOUND, "there is no such page")

    def _call(self) -> tuple[str, bytes]:
        body = self._body()
        if self.headers["Origin"] != f"http://{self.headers['Host']}":
            raise Refused(HTTPStatus.FORBIDDEN, "only the viewer's own page may call it")
        secret = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.path == "/open" and (token := self.server.access.redeem(secret)):
            self.server.on_opened(self.server.link)
            return as_json(token)
        if not self.server.access.admits(secret):
            raise Refused(
                HTTPStatus.UNAUTHORIZED, "open the last link that `cognee-memd ui` printed"
            )
        method = self.path.removeprefix("/rpc/")
        if method == "markdown":  # parsed here, where it cannot hold up a hook
            return as_json(markdown.answer(body))
        params = checked(method, body)
        params["dataset"] = params.get("dataset") or self.server.dataset
        timeout = None if method in ("forget", "proposals.settle") else DEFAULT_TIMEOUT_SECONDS
        try:
            return as_json(self._client().call(method, timeout, **params, pid=0))
        except (NotRunning, NoReply) as error:
            raise Refused(HTTPStatus.SERVICE_UNAVAILABLE, str(error)) from None

    def _client(self) -> Client:
        """A page that updates itself must not undo `cognee-memd stop`."""
        if self.headers["Prefer"] != "no-start":
            return self.server.client
        if not self.server.client.state.daemon_lives():  # connecting makes a service start it
            raise NotRunning("the daemon is not running", "the next hook or command starts it")
        return Client(start=False)

    def _body(self) -> bytes:
        try:
            length = int(self.headers.get("Content-Length", 0))
        except ValueError:
            raise UserError("Content-Length is not a number") from None
        if not 0 <= length <= MAX_BODY_BYTES:
            limit = f"a request holds {MAX_BODY_BYTES >> 20} MB at most"
            raise Refused(HTTPStatus.REQUEST_ENTITY_TOO_LARGE, limit)
        return self.rfile.read(length)


def checked(method: str, body: bytes) -> dict[str, Any]:
    if method not in ALLOWED:
        raise Refused(HTTPStatus.NOT_FOUND, "the viewer has no such method")
    try:
        params = msgspec.json.decode(body, type=dict[str, Any])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise UserError(f"the request is not a JSON object: {error}") from None
    if extra := params.keys() - ALLOWED[method] - {"dataset"}:
        raise Refused(HTTPStatus.FORBIDDEN, f"the page may not set {min(extra)!r}")
    return params


def as_json(value: object) -> tuple[str, bytes]:
    return "application/json", msgspec.json.encode(value)
