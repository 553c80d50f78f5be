"""Has the MCP library answer one request, in a session that lasts no longer than that."""

from typing import Any

import anyio
from mcp.shared.message import SessionMessage
from mcp.types import INVALID_REQUEST, JSONRPCError, JSONRPCRequest, JSONRPCResponse
from pydantic import ValidationError

from cognee_memd.daemon.mcp.tools import Call, calling, server

Json = dict[str, Any]


async def answer(request: Json, opening: Json | None, call: Call) -> Json:
    """`opening` is the client's `initialize`, and `call` runs a method as that client's launch."""
    try:
        requests = [JSONRPCRequest.model_validate(each) for each in (opening, request) if each]
    except ValidationError:
        return {"error": {"code": INVALID_REQUEST, "message": "not a JSON-RPC 2.0 request"}}
    library = server._lowlevel_server  # the only way to serve streams of one's own
    asking, asked = anyio.create_memory_object_stream[SessionMessage | Exception]()
    answering, answers = anyio.create_memory_object_stream[SessionMessage]()
    calling.set(call)
    async with anyio.create_task_group() as session:
        session.start_soon(library.run, asked, answering, library.create_initialization_options())
        with asking, answers:
            for each in requests:
                await asking.send(SessionMessage(each))
                reply = None
                while not isinstance(reply, JSONRPCResponse | JSONRPCError):
                    reply = (await answers.receive()).message
    assert reply
    return reply.model_dump(mode="json", by_alias=True, exclude_unset=True)
