"""Reads our own export."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from cognee_memd.base.errors import UserError
from cognee_memd.domain.export_lines import FORMAT, VERSION, Header, Item, Line
from cognee_memd.hosts import json_lines
from cognee_memd.hosts.json_lines import Row


def recognises(row: dict[str, Any]) -> bool:
    return row.get("format") == FORMAT or (row.get("type") in ("turn", "forgotten") and "id" in row)


def read(rows: Iterable[Row]) -> Iterator[Item]:
    return json_lines.items(rows, convert)


def convert(row: dict[str, Any]) -> Iterator[Line]:
    line = msgspec.convert(row, Header | Line)
    if not isinstance(line, Header):
        yield line
    elif line.version > VERSION:
        cause = f"the export has format version {line.version}, and this release reads {VERSION}"
        raise UserError(cause, "upgrade cognee-memd")
