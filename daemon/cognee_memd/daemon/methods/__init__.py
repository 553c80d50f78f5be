"""The RPC methods, by subject.

A module here lists its methods in `METHODS`. Each is `async def name(daemon, params)`, and the
annotation of `params` is what the request is checked against.
"""

from functools import partial
from importlib import import_module
from inspect import get_annotations
from pkgutil import iter_modules

import msgspec

from cognee_memd.daemon.wiring import Daemon
from cognee_memd.rpc.server import Method


def bind_methods(daemon: Daemon) -> dict[str, Method]:
    return {
        name: Method(msgspec.json.Decoder(get_annotations(run)["params"]), partial(run, daemon))
        for module in iter_modules(__path__, f"{__name__}.")
        for name, run in getattr(import_module(module.name), "METHODS", {}).items()
    }
