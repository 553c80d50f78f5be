"""When each agent's last hook arrived, as the time of an empty file. It proves a connection."""

import os
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cognee_memd.base.state import StateFolder
from cognee_memd.hosts import HOSTS

MCP_CLIENT = "mcp"  # any agent that has called a tool, which needs no hook
TITLES = {name: host.title for name, host in HOSTS.items()} | {MCP_CLIENT: "an MCP client"}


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


def times(state: StateFolder) -> dict[str, float]:
    return {name: time for name in TITLES if (time := time_of(state, name))}


def forget(state: StateFolder, hosts: Iterable[str]) -> None:
    """Whichever of them is still connected is noted again at its next call."""
    for name in (*hosts, MCP_CLIENT):
        with suppress(OSError):
            file_of(state, name).unlink()


def file_of(state: StateFolder, host: str) -> Path:
    return state.path / f"{host}.last-hook"
