"""Tells what a path holds, and hands it to the reader for that kind."""

import sys
from collections.abc import Callable, Iterator
from contextlib import nullcontext
from itertools import chain, islice
from pathlib import Path
from typing import Any

from cognee_memd.errors import UserError
from cognee_memd.project import Project
from cognee_memd.transfer import exports, json_lines, sessions
from cognee_memd.transfer.format import Fault, Item, Kind


def read(path: Path, here: Project) -> Iterator[tuple[Kind, Item]]:
    with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
        rows = json_lines.rows(file)
        head = list(islice(rows, 20))
        if any(isinstance(row, dict) and exports.recognises(row) for _, row in head):
            yield from (("export", item) for item in exports.read(chain(head, rows)))
        else:
            yield from (("sessions", item) for item in sessions.read(chain(head, rows), here))
