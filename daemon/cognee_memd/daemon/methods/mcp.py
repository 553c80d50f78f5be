"""`mcp`: answers a request that `cognee-memd mcp` has taken from its client."""

import gc
import time
from collections.abc import Mapping
from functools import cache
from types import ModuleType
from typing import Annotated, Any

import anyio
import msgspec

from cognee_memd.base import heap
from cognee_memd.base.errors import UserError
from cognee_memd.base.state import StateFolder
from cognee_memd.capture import last_hooks
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.rpc.server import Method


class McpParams(CallerParams, kw_only=True):
    request: Annotated[dict[str, Any], msgspec.Meta(min_length=1)]
    opening: dict[str, Any] | None = None


async def mcp(params: McpParams, methods: Mapping[str, Method], state: StateFolder) -> Any:
    await anyio.to_thread.run_sync(last_hooks.note, state, last_hooks.MCP_CLIENT, time.time())
    launch = {"env": params.env, "cwd": params.cwd, "pid": params.pid, "as_chat": True}

    async def call(name: str, given: dict[str, Any]) -> Any:
        method = methods[name]
        try:
            checked = method.params.decode(msgspec.json.encode(launch | given))
        except msgspec.ValidationError as error:
            raise UserError(str(error)) from None
        return msgspec.json.decode(msgspec.json.encode(await method.run(checked)))

    exchange = await anyio.to_thread.run_sync(loaded)
    return await exchange.answer(params.request, params.opening, call)


@cache
def loaded() -> ModuleType:
    """The library takes half a second to load, and about 40 MB."""
    from pydantic import BaseModel

    # Of its hundreds of message types we use a few, and nothing else here uses pydantic.
    BaseModel.model_config["defer_build"] = True
    from cognee_memd.daemon.mcp import exchange

    gc.freeze()  # or each full collection would walk it, during some hook
    heap.trim()
    return exchange


METHODS = {"mcp": mcp}
