"""The small HTTP endpoint behind the observer: loopback only, and only with the token."""

import hmac
import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress

import anyio
import h11
import msgspec
from anyio.abc import SocketStream

log = logging.getLogger(__name__)

Respond = Callable[[str, bytes], Awaitable[tuple[int, object]]]
MAX_REQUEST_BYTES = 4 << 20
REQUEST_SECONDS = 30


async def serve_request(token: str, respond: Respond, stream: SocketStream) -> None:
    connection = h11.Connection(h11.SERVER)
    hang_ups = (h11.ProtocolError, anyio.EndOfStream, anyio.BrokenResourceError, OSError)
    async with stream:
        with suppress(*hang_ups):
            with anyio.fail_after(REQUEST_SECONDS):
                request, body = await read_request(connection, stream)
            offered = dict(request.headers).get(b"authorization", b"")
            status, reply = 401, refusal("wrong token")
            if hmac.compare_digest(offered, f"Bearer {token}".encode()):
                try:
                    status, reply = await respond(request.target.decode(), body)
                except Exception:
                    log.exception("the observer failed")
                    status, reply = 500, refusal("see the daemon's log")
            content = msgspec.json.encode(reply)
            headers = [
                ("Content-Type", "application/json"),
                ("Content-Length", str(len(content))),
                ("Connection", "close"),
            ]
            head = connection.send(h11.Response(status_code=status, headers=headers))
            await stream.send(head + connection.send(h11.Data(content)))


async def read_request(
    connection: h11.Connection, stream: SocketStream
) -> tuple[h11.Request, bytes]:
    request, body = None, bytearray()
    while len(body) <= MAX_REQUEST_BYTES:
        match event := connection.next_event():
            case h11.NEED_DATA:
                connection.receive_data(await stream.receive())
            case h11.Request():
                request = event
            case h11.Data():
                body += event.data
            case h11.EndOfMessage() if request:
                return request, bytes(body)
            case _:
                break
    raise h11.RemoteProtocolError("the request is incomplete or too long")


def refusal(error: str) -> object:
    return {"error": {"message": error}}
