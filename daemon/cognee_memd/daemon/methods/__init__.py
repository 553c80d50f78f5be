"""The RPC methods, by subject.

A module here lists its methods in `METHODS`. The request is checked against the annotation of a
method's `params`. Each other parameter is the daemon's part of that name (see `wiring.Daemon`), or
a dataclass whose fields are such parts, as `Callers` is. Methods that read derived data are also
named in `READ_DERIVED`, and begin once the turns that have just closed are derived. A method
that marks or deletes must be named in `consent.py`, which then stands before it, and
`outcomes.py` says what it did.
"""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from importlib import import_module
from inspect import get_annotations
from pkgutil import iter_modules
from types import ModuleType
from typing import Any

import msgspec

from cognee_memd.daemon.deriver import Deriver
from cognee_memd.daemon.methods import consent, outcomes
from cognee_memd.rpc.server import Method


def method_modules() -> list[ModuleType]:
    return [import_module(found.name) for found in iter_modules(__path__, f"{__name__}.")]


def bind_methods(parts: Mapping[str, Any]) -> dict[str, Method]:
    methods: dict[str, Method] = {}
    parts = {**parts, "methods": methods}  # for `mcp`, whose tools call the others
    gate, witness = built(consent.Gate, parts), built(outcomes.Witness, parts)
    for module in method_modules():
        for name, run in getattr(module, "METHODS", {}).items():
            bound = partial(run, **needed_by(run, parts))
            if name in consent.WISHES:
                bound = partial(witness.of_call, name, bound)
            if name in consent.WISHES or name in consent.USERS_ALONE:
                bound = partial(gate.guard, name, bound)
            if run in getattr(module, "READ_DERIVED", ()):
                bound = partial(after_deriving, parts["deriver"], bound)
            methods[name] = Method(msgspec.json.Decoder(get_annotations(run)["params"]), bound)
    return methods


async def after_deriving(
    deriver: Deriver, run: Callable[[Any], Awaitable[Any]], params: Any
) -> Any:
    await deriver.caught_up()
    return await run(params)


def built(kind: Callable[..., Any], parts: Mapping[str, object]) -> Any:
    return kind(**needed_by(kind, parts))


def needed_by(target: Callable[..., Any], parts: Mapping[str, object]) -> dict[str, object]:
    return {
        name: parts[name] if name in parts else built(kind, parts)
        for name, kind in get_annotations(target).items()
        if name not in ("params", "return")
    }
