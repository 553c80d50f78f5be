"""Sends what the readers find to the daemon, a batch at a time, and counts the outcomes."""

import json
from collections.abc import Callable
from typing import Any, get_args

import msgspec

from cognee_memd.base.errors import UserError
from cognee_memd.domain.export_lines import (
    MAX_BATCH,
    Fault,
    Item,
    Kind,
    LessonLine,
    Outcome,
    TurnLine,
)
from cognee_memd.domain.turns import RULE_FILES
from cognee_memd.rpc.client import Client
from cognee_memd.rpc.messages import MAX_PAYLOAD_BYTES

BATCH_BYTES = 256 << 10
OWNED = ("export", RULE_FILES)  # the kinds that may be someone else's
LESSON_OUTCOMES = ("added", "updated", "known", "forgotten", "empty")


class Batches:
    def __init__(
        self,
        client: Client,
        dataset: str,
        complain: Callable[[str], None],
        whose: Callable[[str], dict[str, Any]],
    ) -> None:
        """`whose` gives what the user says of the export in a file, as `import` takes it."""
        self.counts: dict[Outcome, int] = dict.fromkeys(get_args(Outcome), 0)
        self.lessons = {
            each: 0 for each in self.counts if each in LESSON_OUTCOMES
        }  # counted apart from the other lines
        self.datasets: set[str] = set()
        self.faults: list[dict[str, str | int]] = []
        self.pending: list[str] = []
        self.theirs: dict[str, Kind] = {}  # the files that were taken as someone else's
        self.unrestored: list[str] = []  # ids in the user's own exports, forgotten here
        self._whose = whose
        self._said: dict[str, Any] = {}
        self._client = client
        self._dataset = dataset
        self._complain = complain
        self._kind: Kind = "export"
        self._lines: list[msgspec.Raw] = []
        self._places: list[tuple[str, int]] = []
        self._turn_ids: list[str] = []
        self._counters: list[dict[Outcome, int]] = []
        self._size = 0

    def add(self, file: str, kind: Kind, item: Item) -> None:
        if isinstance(item.value, Fault):
            self.refuse(file, item.number, item.value.cause)
            return
        try:
            line = encode(item.value)
        except UserError as error:
            self.refuse(file, item.number, str(error))
            return
        full = len(self._lines) == MAX_BATCH or self._size + len(line) > BATCH_BYTES
        said = self._whose(file) if kind in OWNED else {}
        if kind in OWNED and not said:
            self.theirs[file] = kind
        goes_on = (kind, said) == (self._kind, self._said)
        if full or not goes_on:
            self.send(more=goes_on)
        self._kind, self._said = kind, said
        self._turn_ids.append(item.value.id if isinstance(item.value, TurnLine) else "")
        self._counters.append(self.lessons if isinstance(item.value, LessonLine) else self.counts)
        self._lines.append(msgspec.Raw(line))
        self._places.append((file, item.number))
        self._size += len(line)

    def send(self, more: bool = False) -> None:
        if not self._lines:
            return
        request = self._client.request(
            "import",
            kind=self._kind,
            lines=self._lines,
            dataset=self._dataset,
            more=more,
            **self._said,
        )
        done = self._client.send(msgspec.json.encode(request) + b"\n", None)
        for at, outcome in enumerate(done["outcomes"]):
            if outcome == "refused":
                self.refuse(*self._places[at], done["faults"][str(at)])
            else:
                self._counters[at][outcome] += 1
            if outcome == "forgotten" and self._said and self._turn_ids[at]:
                self.unrestored.append(self._turn_ids[at])
        self.datasets.update(done["datasets"])
        self.pending = done["pending"] or self.pending
        self._lines, self._places, self._turn_ids, self._counters = [], [], [], []
        self._size = 0

    def refuse(self, file: str, number: int, cause: str) -> None:
        self.counts["refused"] += 1
        self.faults.append({"file": file, "line": number, "message": cause})
        self._complain(f"{file}, line {number}: {cause}" if number else f"{file}: {cause}")


def encode(value: object) -> bytes:
    try:
        line = msgspec.json.encode(value)
    except UnicodeEncodeError:  # from a file's name, or from JSON inside a JSON string
        plain = json.dumps(msgspec.to_builtins(value), ensure_ascii=False)
        line = plain.encode(errors="replace")
    if len(line) > MAX_PAYLOAD_BYTES:
        raise UserError(f"the turn is over {MAX_PAYLOAD_BYTES >> 20} MB", "shorten its tool output")
    return line
