"""A blocking client of the socket, for the CLI, the relay, MCP and the viewer."""

import os
import socket
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from cognee_memd import __version__
from cognee_memd.base.errors import UserError
from cognee_memd.base.launch import launch_environment
from cognee_memd.base.state import StateFolder
from cognee_memd.rpc.messages import HANDING_OVER, Failure, Response
from cognee_memd.rpc.starter import connect, connect_or_start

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
        caller = {
            "version": __version__,
            "env": launch_environment(self._environ),
            "cwd": self._cwd,
            "pid": os.getpid(),
        }
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": caller | params}
        try:
            line = msgspec.json.encode(request) + b"\n"
        except UnicodeEncodeError:
            raise UserError("the text is not valid UTF-8", "check its encoding") from None
        return self.send(line, timeout)

    def send(self, line: bytes, timeout: float | None) -> Any:
        """Send one request line. If an older daemon hands over, send it to the new one."""
        response = self._exchange(line, timeout)
        deadline = time.monotonic() + HANDOVER_SECONDS
        while is_handover(response) and time.monotonic() < deadline:
            time.sleep(HANDOVER_POLL_SECONDS)
            with suppress(NoReply):  # the old daemon may close its socket on us
                response = Client(self._environ)._exchange(line, timeout)
        if isinstance(response.error, Failure):
            raise UserError(response.error.message)
        return response.result

    def _connect(self) -> socket.socket:
        if self._start:
            return connect_or_start(self.state, self._environ)
        if connection := connect(self.state):
            return connection
        raise NotRunning("the daemon is not running", "the next hook or command starts it")

    def _exchange(self, line: bytes, timeout: float | None) -> Response:
        with self._connect() as connection, connection.makefile("rb") as replies:
            try:
                connection.settimeout(timeout)
                connection.sendall(line)
                return msgspec.json.decode(replies.readline(), type=Response)
            except TimeoutError:
                fix = "restart it with `cognee-memd stop`"
                raise NoReply(f"the daemon did not answer within {timeout:g} s", fix) from None
            except (OSError, msgspec.DecodeError):
                fix = f"try again, and see {self.state.log}"
                raise NoReply("the daemon closed the connection", fix) from None


def is_handover(response: Response) -> bool:
    return isinstance(response.error, Failure) and response.error.code == HANDING_OVER
