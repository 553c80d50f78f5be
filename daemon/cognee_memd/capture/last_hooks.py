"""When each agent's last hook arrived, as the time of an empty file. `doctor` reads it."""

import os
from contextlib import suppress
from pathlib import Path

from cognee_memd.base.state import StateFolder


def note(state: StateFolder, host: str, time: float) -> None:
    file = file_of(state, host)
    with suppress(OSError):  # a full disk must not cost the event
        if not file.exists():
            file.touch(0o600)
        os.utime(file, (time, time))


def time_of(state: StateFolder, host: str) -> float | None:
    try:
        return file_of(state, host).stat().st_mtime
    except OSError:
        return None


def file_of(state: StateFolder, host: str) -> Path:
    return state.path / f"{host}.last-hook"
