"""Reads todo lists out of stored calls, for the hosts' adapters."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from cognee_memd.domain.events import Step, Todo, Todos

OBJECT_START = re.compile(r'\{\s*"')
CLOSED = ("completed", "cancelled", "deleted")


def objects_in(text: str) -> Iterator[dict[str, Any]]:
    """Nested ones too. A long call is stored without its middle, so the whole may not parse."""
    decoder = json.JSONDecoder()
    for start in OBJECT_START.finditer(text):
        with suppress(ValueError, RecursionError):
            yield decoder.raw_decode(text, start.start())[0]


def todo(text: object, status: object) -> Todo:
    if status in CLOSED:
        return Todo(str(text), "done")
    return Todo(str(text), "in progress" if status == "in_progress" else "pending")


def whole_list(_: Todos, step: Step, field: str = "content") -> Todos:
    """For a tool that is given every item at each call."""
    items = [item for item in objects_in(step.input) if item.get(field) and "status" in item]
    return {str(item[field]): todo(item[field], item["status"]) for item in items}
