"""Listens, reads request lines, runs methods and writes replies. It knows no method.

The socket is taken from systemd or launchd, or bound here. It serves only its owner.
"""

import ctypes
import logging
import math
import os
import socket
import struct
import sys
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import anyio
import msgspec
from anyio.abc import SocketAttribute, SocketListener, SocketStream, TaskGroup
from anyio.streams.buffered import BufferedByteReceiveStream

from cognee_memd.base.errors import UserError
from cognee_memd.base.state import StateFolder
from cognee_memd.rpc import HANDING_OVER, messages
from cognee_memd.rpc.messages import Failure, Params, Request, Response

BACKLOG = 1024
SYSTEMD_FIRST_DESCRIPTOR = 3
LAUNCHD_SOCKET_NAME = b"Listeners"


def handed_over() -> socket.socket | None:
    if os.environ.pop("LISTEN_PID", "") == str(os.getpid()) and os.environ.pop("LISTEN_FDS", ""):
        return adopt(SYSTEMD_FIRST_DESCRIPTOR)
    if sys.platform == "darwin":
        descriptors, count = ctypes.POINTER(ctypes.c_int)(), ctypes.c_size_t()
        activate = ctypes.CDLL(None).launch_activate_socket
        if activate(LAUNCHD_SOCKET_NAME, ctypes.byref(descriptors), ctypes.byref(count)) == 0:
            return adopt(descriptors[0])
    return None


def adopt(descriptor: int) -> socket.socket:
    os.set_inheritable(descriptor, False)
    return socket.socket(fileno=descriptor)


def bind(state: StateFolder) -> socket.socket:
    """Only the lock's holder calls this, so a socket file that is already there is dead."""
    state.socket.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with state.socket_address() as address:
        listener.bind(address)
    state.socket.chmod(0o600)
    listener.listen(BACKLOG)
    return listener


def peer_uid(connection: socket.socket) -> int:
    if sys.platform == "darwin":
        # struct xucred at level SOL_LOCAL: a version, then the uid.
        credentials = connection.getsockopt(0, socket.LOCAL_PEERCRED, 76)
    else:
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack_from("II", credentials)[1])


log = logging.getLogger(__name__)

SILENCE_SECONDS = 60.0  # to take a reply and send the next request
ACCEPT_RETRY_SECONDS = 0.1
GONE = (anyio.IncompleteRead, anyio.BrokenResourceError, OSError)

_request = msgspec.json.Decoder(Request)


class Method(NamedTuple):
    params: "msgspec.json.Decoder[Any]"
    run: Callable[[Any], Awaitable[Any]]


class Server:
    def __init__(self, methods: Mapping[str, Method], steps_aside: Callable[[str], bool]) -> None:
        self._methods = methods
        self._steps_aside = steps_aside

    async def accept(self, listening: socket.socket, connections: TaskGroup) -> None:
        async with await SocketListener.from_socket(listening) as listener:
            while True:
                try:
                    connections.start_soon(self._converse, await listener.accept())
                except anyio.BrokenResourceError:  # out of descriptors, for now
                    await anyio.sleep(ACCEPT_RETRY_SECONDS)

    async def _converse(self, stream: SocketStream) -> None:
        async with stream:
            with suppress(*GONE):
                if peer_uid(stream.extra(SocketAttribute.raw_socket)) == os.getuid():
                    await self._serve(stream)
                else:
                    log.warning("refused a connection from another user")

    async def _serve(self, stream: SocketStream) -> None:
        lines = BufferedByteReceiveStream(stream)
        # Moving one deadline costs far less than a scope for each read and each reply.
        with anyio.move_on_after(SILENCE_SECONDS) as patience:
            try:
                while True:
                    line = await lines.receive_until(b"\n", messages.MAX_LINE_BYTES)
                    patience.deadline = math.inf
                    response = await self._answer(line)
                    patience.deadline = anyio.current_time() + SILENCE_SECONDS
                    if response:
                        await stream.send(encode(response))
            except anyio.DelimiterNotFound:
                cause = f"the request is over {messages.MAX_LINE_BYTES >> 20} MB; send less"
                log.warning(cause)
                await stream.send(encode(failure(None, messages.INVALID_REQUEST, cause)))

    async def _answer(self, line: bytes) -> Response | None:
        try:
            request = _request.decode(line)
        except msgspec.ValidationError as error:
            return failure(None, messages.INVALID_REQUEST, str(error))
        except RecursionError:
            return failure(None, messages.PARSE_ERROR, f"the request {messages.TOO_DEEP}")
        except (msgspec.DecodeError, UnicodeError) as error:
            return failure(None, messages.PARSE_ERROR, str(error))
        if isinstance(request.id, msgspec.UnsetType):
            await self._run(request, None)
            return None
        return await self._run(request, request.id)

    async def _run(self, request: Request, id: int | str | None) -> Response:
        method = self._methods.get(request.method)
        try:
            if self._steps_aside(msgspec.json.decode(request.params, type=Params).version):
                return failure(id, HANDING_OVER, "handing over to a newer release")
            if method is None:
                return failure(id, messages.UNKNOWN_METHOD, "no such method; see docs/reference.md")
            params = method.params.decode(request.params)
        except RecursionError:
            return failure(id, messages.INVALID_PARAMS, f"the request {messages.TOO_DEEP}")
        except (msgspec.DecodeError, UnicodeError) as error:
            return failure(id, messages.INVALID_PARAMS, str(error))
        try:
            return Response(id=id, result=await method.run(params))
        except UserError as error:
            return failure(id, messages.USER_ERROR, str(error))
        except Exception:
            log.exception("%s failed", request.method)
            cause = f"{request.method} failed inside the daemon; see memd.log in the state folder"
            return failure(id, messages.INTERNAL_ERROR, cause)


def failure(id: int | str | None, code: int, message: str) -> Response:
    return Response(id=id, error=Failure(code, message))


def encode(response: Response) -> bytes:
    try:
        return msgspec.json.encode(response) + b"\n"
    except (TypeError, UnicodeError):
        log.exception("a reply cannot be encoded")
        fault = failure(response.id, messages.INTERNAL_ERROR, "bad reply")
        return msgspec.json.encode(fault) + b"\n"
