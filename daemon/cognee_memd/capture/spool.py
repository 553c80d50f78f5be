"""Events outside the database: redacted records that wait on disk, and notes of lost ones.

A note holds a cause and no content, and is a file since a relay has no daemon to tell. It is named
for its event, so that one which both a relay and the daemon refuse counts once.
"""

import glob
import hashlib
import logging
import os
import stat
import time
import zlib
from contextlib import suppress
from pathlib import Path

import msgspec

from cognee_memd.base import files
from cognee_memd.base.problems import Problem
from cognee_memd.base.state import Deleted, StateFolder
from cognee_memd.domain.records import RECORD_FORMAT, Record
from cognee_memd.privacy.redact import Redactor

_record = msgspec.json.Decoder(Record)


class Format(msgspec.Struct):
    format: int = RECORD_FORMAT


def put(state: StateFolder, record: Record) -> None:
    try:
        state.create()
        write(state.spool, record)
    except Deleted:
        raise  # nothing of a deleted memory is left in /tmp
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


log = logging.getLogger(__name__)

SHOWN_SECONDS = 86_400
MAX_NOTES = 100
MAX_CAUSE_CHARS = 300


def losses_folder(state: StateFolder) -> Path:
    return state.path / "lost"


def note_loss(state: StateFolder, event_id: str, cause: str) -> None:
    log.warning("a hook's event was not stored: %s", cause)
    name = hashlib.sha256(event_id.encode()).hexdigest()[:24]
    text = Redactor().clean(cause, MAX_CAUSE_CHARS)
    with suppress(OSError):  # a disk that takes nothing is a problem of its own
        losses_folder(state).mkdir(0o700, exist_ok=True)
        files.replace(losses_folder(state) / name, text.encode(errors="replace"), durable=False)
        for _, old in loss_notes(state)[:-MAX_NOTES]:
            old.unlink()


def loss_notes(state: StateFolder) -> list[tuple[float, Path]]:
    """Oldest first, each with its time."""
    found = []
    with suppress(OSError):
        for path in losses_folder(state).iterdir():
            with suppress(FileNotFoundError):
                if not path.name.startswith("."):  # that one is being written
                    found.append((path.stat().st_mtime, path))
    return sorted(found)


def loss_problems(state: StateFolder) -> list[Problem]:
    recent = [path for at, path in loss_notes(state) if at > time.time() - SHOWN_SECONDS]
    with suppress(OSError, IndexError):
        cause = recent[-1].read_text("utf-8", "replace")
        number = f"{len(recent)}{' or more' * (len(recent) >= MAX_NOTES)}"
        message = f"{number} event(s) were not stored in the last day; the latest: {cause}"
        return [Problem("events-lost", message, f"see the log, then delete {losses_folder(state)}")]
    return []
