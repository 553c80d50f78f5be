"""A blocking client of the socket, which starts the daemon when no service manager has.

Every command loads it, so it uses `json`: loading msgspec would add a seventh to each one's time.
"""

import json
import os
import socket
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from threading import Thread
from typing import IO, TYPE_CHECKING, Any

from cognee_memd import __version__
from cognee_memd.base.errors import UserError
from cognee_memd.base.state import (
    SPAWNED,
    Sandboxed,
    StateFolder,
    launch_environment,
    refused_socket,
    try_lock,
)
from cognee_memd.rpc import HANDING_OVER

if TYPE_CHECKING:
    from subprocess import Popen

DEFAULT_TIMEOUT_SECONDS = 60.0
HANDOVER_SECONDS = 15.0
HANDOVER_POLL_SECONDS = 0.1


class NotRunning(UserError):
    """No daemon listens, and the caller did not want one started."""


class NoReply(UserError):
    """The daemon took the request, then hung or went away."""


class Client:
    def __init__(self, environ: Mapping[str, str] = os.environ, start: bool = True) -> None:
        self.state = StateFolder.locate(environ)
        self._environ = environ
        self._start = start
        try:
            self._cwd = os.getcwd()
        except FileNotFoundError:
            self._cwd = ""

    def call(
        self, method: str, timeout: float | None = DEFAULT_TIMEOUT_SECONDS, **params: Any
    ) -> Any:
        """Call a method as this launch, and return its result as plain JSON values."""
        try:
            line = json.dumps(self.request(method, **params), ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise UserError("the text is not valid UTF-8", "check its encoding") from None
        return self.send(line + b"\n", timeout)

    def request(self, method: str, **params: Any) -> dict[str, Any]:
        caller = {
            "version": __version__,
            "env": launch_environment(self._environ),
            "cwd": self._cwd,
            "pid": os.getpid(),
        }
        return {"jsonrpc": "2.0", "id": 1, "method": method, "params": caller | params}

    def send(self, line: bytes, timeout: float | None) -> Any:
        """Send one request line. If an older daemon hands over, send it to the new one."""
        response = self._exchange(line, timeout)
        deadline = time.monotonic() + HANDOVER_SECONDS
        while is_handover(response) and time.monotonic() < deadline:
            time.sleep(HANDOVER_POLL_SECONDS)
            with suppress(NoReply):  # the old daemon may close its socket on us
                response = Client(self._environ)._exchange(line, timeout)
        if "error" in response:
            raise UserError(response["error"]["message"])
        return response["result"]

    def _connect(self) -> socket.socket:
        if self._start:
            return connect_or_start(self.state, self._environ)
        if connection := connect(self.state):
            return connection
        raise NotRunning("the daemon is not running", "the next hook or command starts it")

    def _exchange(self, line: bytes, timeout: float | None) -> Any:
        with self._connect() as connection, connection.makefile("rb") as replies:
            try:
                connection.settimeout(timeout)
                connection.sendall(line)
                return json.loads(replies.readline())
            except TimeoutError:
                fix = "restart it with `cognee-memd stop`"
                raise NoReply(f"the daemon did not answer within {timeout:g} s", fix) from None
            except (OSError, ValueError):
                fix = f"try again, and see {self.state.log}"
                raise NoReply("the daemon closed the connection", fix) from None


def is_handover(response: dict[str, Any]) -> bool:
    return "error" in response and response["error"]["code"] == HANDING_OVER


START_SECONDS = 20.0
CONNECT_SECONDS = 1.0
POLL_SECONDS = 0.02
# The daemon serves every launch, so it gets this machine's variables and none of this launch's.
INHERITED_NAMES = {
    *("HOME", "PATH", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "XDG_CACHE_HOME"),
    *("CLAUDE_CONFIG_DIR", "NODE_EXTRA_CA_CERTS"),  # for the Claude observer
}
INHERITED_PREFIXES = ("LC_", "HF_", "SSL_CERT_", "UV_", "PIP_")
INHERITED_SUFFIXES = ("_PROXY", "_CA_BUNDLE")


def connect(state: StateFolder) -> socket.socket | None:
    with ExitStack() as on_failure:
        try:
            connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(CONNECT_SECONDS)
            with state.socket_address() as address:
                connection.connect(address)
        except OSError as error:
            if refused_socket(error):  # a daemon may well be running, so start none
                raise Sandboxed from None
            return None
        on_failure.pop_all()
    return connection


def connect_or_start(state: StateFolder, environ: Mapping[str, str]) -> socket.socket:
    if connection := connect(state):
        return connection
    with open_start_lock(state) as start_lock:
        return wait_for_daemon(state, environ, start_lock)


def start_unless_starting(state: StateFolder, environ: Mapping[str, str]) -> None:
    with open_start_lock(state) as start_lock:
        if try_lock(start_lock):
            wait_for_daemon(state, environ, start_lock).close()


def open_start_lock(state: StateFolder) -> IO[bytes]:
    try:
        state.create()
        return os.fdopen(os.open(state.path / "start.lock", os.O_CREAT | os.O_RDWR, 0o600), "rb")
    except OSError as error:
        raise state.unwritable(error) from None


def wait_for_daemon(
    state: StateFolder, environ: Mapping[str, str], start_lock: IO[bytes]
) -> socket.socket:
    deadline = time.monotonic() + START_SECONDS
    started = None
    while time.monotonic() < deadline:
        if connection := connect(state):
            return connection
        if started is None:
            if try_lock(start_lock) and not state.daemon_lives():
                started = spawn(state, environ)
        elif started.returncode is not None and not state.daemon_lives():
            break
        time.sleep(POLL_SECONDS)
    raise UserError("the daemon did not start", "run `cognee-memd serve` to see why")


def spawn(state: StateFolder, environ: Mapping[str, str]) -> "Popen[bytes]":
    import subprocess  # most commands find the daemon running

    inherited = {
        name: value
        for name, value in environ.items()
        if name in INHERITED_NAMES
        or name.startswith(INHERITED_PREFIXES)
        or name.upper().endswith(INHERITED_SUFFIXES)
    }
    daemon = subprocess.Popen(
        [sys.executable, "-I", "-m", "cognee_memd", "serve"],
        env=inherited | {"COGNEE_MEMD_HOME": str(state.path), SPAWNED: "1"},
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    # A client that lives on, such as the MCP server, must not collect dead daemons as zombies.
    Thread(target=daemon.wait, daemon=True).start()
    return daemon
