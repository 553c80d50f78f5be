"""Redacted records that wait on disk, one to a file, while the daemon or its database is away."""

import glob
import os
import stat
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from cognee_memd.base import files
from cognee_memd.base.state import StateFolder
from cognee_memd.domain.records import RECORD_FORMAT, Record

_record = msgspec.json.Decoder(Record)


class Format(msgspec.Struct):
    format: int = RECORD_FORMAT


def put(state: StateFolder, record: Record) -> None:
    try:
        state.create()
        write(state.spool, record)
    except OSError:
        overflow_of(state).mkdir(0o700, exist_ok=True)
        if overflow_of(state) not in folders(state):
            raise
        write(overflow_of(state), record)


def overflow_of(state: StateFolder) -> Path:
    """For when the state folder is full or read-only. Not $TMPDIR, which differs by launch."""
    return Path(f"/tmp/cognee-memd-{os.getuid()}-{zlib.crc32(os.fsencode(state.path)):08x}")


def folders(state: StateFolder) -> list[Path]:
    with suppress(OSError):
        found = overflow_of(state).lstat()
        if found.st_uid == os.getuid() and found.st_mode == stat.S_IFDIR | 0o700:
            return [state.spool, overflow_of(state)]
    return [state.spool]


def write(folder: Path, record: Record) -> None:
    name = f"{record.time:020.6f}-{os.urandom(6).hex()}.json"
    files.replace(folder / name, msgspec.json.encode(record), durable=False)


def waiting(state: StateFolder) -> list[Path]:
    """Oldest first."""
    return sorted(matching(state, "*.json"), key=lambda file: file.name)


def unreadable(state: StateFolder) -> list[Path]:
    return matching(state, "*.bad")


def matching(state: StateFolder, pattern: str) -> list[Path]:
    # Path.glob raises when `tidy` removes the folder under it.
    return [at / name for at in folders(state) for name in glob.glob(pattern, root_dir=at)]


def tidy(state: StateFolder) -> None:
    with suppress(OSError):  # it is absent, or not yet empty
        overflow_of(state).rmdir()


def read(path: Path) -> Record | None:
    """Return None for a newer release's record, which stays for that release to store."""
    content = path.read_bytes()
    if msgspec.json.decode(content, type=Format).format > RECORD_FORMAT:
        return None
    return _record.decode(content)


def set_aside(path: Path) -> None:
    path.rename(path.with_suffix(".bad"))
