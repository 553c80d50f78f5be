"""Notes of the events that were refused or lost, for `status`. They hold a cause and no content.

They are files, since a relay has no daemon to tell. Each is named for its event, so that one which
both a relay and the daemon refuse counts once.
"""

import hashlib
import logging
import time
from contextlib import suppress
from pathlib import Path

from cognee_memd.base import files
from cognee_memd.base.problems import Problem
from cognee_memd.base.state import StateFolder
from cognee_memd.privacy.redact import Redactor

log = logging.getLogger(__name__)

SHOWN_SECONDS = 86_400
MAX_NOTES = 100
MAX_CAUSE_CHARS = 300


def folder_of(state: StateFolder) -> Path:
    return state.path / "lost"


def note(state: StateFolder, event_id: str, cause: str) -> None:
    log.warning("a hook's event was not stored: %s", cause)
    name = hashlib.sha256(event_id.encode()).hexdigest()[:24]
    text = Redactor().clean(cause, MAX_CAUSE_CHARS)
    with suppress(OSError):  # a disk that takes nothing is a problem of its own
        folder_of(state).mkdir(0o700, exist_ok=True)
        files.replace(folder_of(state) / name, text.encode(errors="replace"), durable=False)
        for _, old in notes(state)[:-MAX_NOTES]:
            old.unlink()


def notes(state: StateFolder) -> list[tuple[float, Path]]:
    """Oldest first, each with its time."""
    found = []
    with suppress(OSError):
        for path in folder_of(state).iterdir():
            with suppress(FileNotFoundError):
                if not path.name.startswith("."):  # that one is being written
                    found.append((path.stat().st_mtime, path))
    return sorted(found)


def problems(state: StateFolder) -> list[Problem]:
    recent = [path for at, path in notes(state) if at > time.time() - SHOWN_SECONDS]
    with suppress(OSError, IndexError):
        cause = recent[-1].read_text("utf-8", "replace")
        number = f"{len(recent)}{' or more' * (len(recent) >= MAX_NOTES)}"
        message = f"{number} event(s) were not stored in the last day; the latest: {cause}"
        return [Problem("events-lost", message, f"see the log, then delete {folder_of(state)}")]
    return []
