"""The datasets that a repository's file may open.

Each grant is a file of its own, so that a relay knows it too, whatever state the database is in.
"""

import hashlib
import os
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from cognee_memd.base.project import find_project
from cognee_memd.base.state import StateFolder
from cognee_memd.settings.values import Settings


class Claim(NamedTuple):
    """A repository's file names another dataset than the user's own."""

    file: str
    root: str  # the working tree that it applies to, which may lie below the file
    settings: Settings  # with that dataset

    @property
    def key(self) -> str:
        """A grant follows its checkout when that moves, and no other inherits it."""
        folder = os.path.dirname(self.file)
        holder = find_project(folder).marks or (folder,)
        server = self.settings.server if self.settings.mode == "cloud" else ""
        named = "\0".join([*holder, self.settings.dataset, server])
        return hashlib.sha256(os.fsencode(named)).hexdigest()[:24]


class Grants:
    def __init__(self, state: StateFolder) -> None:
        self._state = state

    def has(self, key: str) -> bool:
        return os.path.exists(self._file(key))

    def add(self, key: str) -> None:
        self._file(key).parent.mkdir(0o700, exist_ok=True)
        self._file(key).touch(0o600)

    def add_if_possible(self, key: str) -> None:
        with suppress(OSError):  # it is judged again next time
            self.add(key)

    def refusal(self, claim: Claim) -> str:
        """Without a daemon to look, only a dataset that cannot hold anything is known as fresh."""
        is_first = claim.settings.mode != "cloud" and not os.path.exists(self._state.database)
        return "" if is_first or self.has(claim.key) else "may hold others' memories"

    def _file(self, key: str) -> Path:
        return self._state.path / "grants" / key
