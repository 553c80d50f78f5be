"""Redacted records that wait on disk, one to a file, while the daemon or its database is away."""

import os
import tempfile
from pathlib import Path

import msgspec

from cognee_memd.capture.records import RECORD_FORMAT, Record
from cognee_memd.state import StateFolder

_record = msgspec.json.Decoder(Record)


class Format(msgspec.Struct):
    format: int = RECORD_FORMAT


def put(state: StateFolder, record: Record) -> None:
    state.create()
    descriptor, unfinished = tempfile.mkstemp(".tmp", dir=state.spool)
    try:
        with open(descriptor, "wb") as file:
            file.write(msgspec.json.encode(record))
        os.replace(unfinished, state.spool / f"{record.time:020.6f}-{Path(unfinished).stem}.json")
    finally:
        Path(unfinished).unlink(missing_ok=True)


def waiting(state: StateFolder) -> list[Path]:
    """Oldest first."""
    return sorted(state.spool.glob("*.json"))


def unreadable(state: StateFolder) -> list[Path]:
    return list(state.spool.glob("*.bad"))


def read(path: Path) -> Record | None:
    """Return None for a newer release's record, which stays for that release to store."""
    content = path.read_bytes()
    if msgspec.json.decode(content, type=Format).format > RECORD_FORMAT:
        return None
    return _record.decode(content)


def set_aside(path: Path) -> None:
    path.rename(path.with_suffix(".bad"))
