"""Reads sessions.jsonl: a plain form, one session a line, for other tools to write."""

from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.project import Project
from cognee_memd.domain.events import Saying
from cognee_memd.domain.export_lines import Fault, Item, Name, TurnLine, moment
from cognee_memd.hosts import json_lines
from cognee_memd.hosts.json_lines import Row
from cognee_memd.transfer.session_tools import Tool, add_call

HOST = "import"
BAD_TIME = "`time` is not an ISO 8601 time; write it as 2024-05-08T13:56:00Z"
MAX_SECONDS = 2**35  # anything later is in milliseconds, or no time at all


class Turn(Struct):
    id: Name | int
    prompt: str | None = None
    answer: str | None = None
    tools: list[Tool] | None = None
    remarks: list[str] | None = None
    time: str | float | None = None


class Session(Struct):
    session: Name | int
    time: str | float
    turns: list[Any]
    project: str | None = None


def recognises(row: dict[str, Any]) -> bool:
    return "turns" in row


def read(rows: Iterable[Row], here: Project) -> Iterator[Item]:
    return json_lines.items(rows, partial(convert, here=here))


def convert(row: dict[str, Any], here: Project) -> Iterator[TurnLine | Fault]:
    session = msgspec.convert(row, Session)
    if (time := parse_time(session.time)) is None:
        yield Fault(BAD_TIME)
        return
    name = (session.project or "").strip() or here.name
    is_here = name.casefold() == here.name.casefold()
    project = replace(here, branch="") if is_here else Project(name, name)
    for position, fields in enumerate(session.turns, 1):
        try:
            turn = msgspec.convert(fields, Turn, strict=False)
        except msgspec.ValidationError as error:
            yield Fault(f"turn {position}: {error}")
            continue
        if not (turn.prompt or turn.answer or turn.tools or turn.remarks):
            yield Fault(f"turn {position} has no `prompt`, `answer` or `tools`")
            continue
        # A turn with no time of its own follows the one before.
        if (began := time if turn.time in (None, "") else parse_time(turn.time or 0)) is None:
            yield Fault(f"turn {position}: {BAD_TIME}")
            continue
        time = began
        line = TurnLine(
            id=str(turn.id),
            session=str(session.session),
            host=HOST,
            project=project,
            time=time,
            prompt=turn.prompt or "",
            answer=turn.answer or "",
            sayings=[Saying("agent", "remark", text) for text in turn.remarks or []],
        )
        for tool in turn.tools or []:
            add_call(line, tool)
        yield line


def parse_time(value: str | float) -> datetime | None:
    if not isinstance(value, str):
        return moment(value) if 0 <= value < MAX_SECONDS else None
    try:
        time = datetime.fromisoformat(value.strip().upper())
    except ValueError:
        return None
    if len(value.strip()) <= len("2024-05-08"):  # local noon, so that it is shown as that day
        return time.replace(hour=12).astimezone() if time.year >= 1970 else None
    return time if time.tzinfo else time.replace(tzinfo=UTC)
