"""The RPC methods, by subject.

A module here lists its methods in `METHODS`. The request is checked against the annotation of a
method's `params`. Each other parameter is the daemon's part of that name (see `wiring.Daemon`), or
a dataclass whose fields are such parts, as `Callers` is.
"""

from collections.abc import Callable, Mapping
from functools import partial
from importlib import import_module
from inspect import get_annotations
from pkgutil import iter_modules
from typing import Any

import msgspec

from cognee_memd.rpc.server import Method


def bind_methods(parts: Mapping[str, object]) -> dict[str, Method]:
    return {
        name: Method(
            msgspec.json.Decoder(get_annotations(run)["params"]),
            partial(run, **needed_by(run, parts)),
        )
        for module in iter_modules(__path__, f"{__name__}.")
        for name, run in getattr(import_module(module.name), "METHODS", {}).items()
    }


def needed_by(target: Callable[..., Any], parts: Mapping[str, object]) -> dict[str, object]:
    return {
        name: parts[name] if name in parts else kind(**needed_by(kind, parts))
        for name, kind in get_annotations(target).items()
        if name not in ("params", "return")
    }
