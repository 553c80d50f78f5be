"""Reads NAME=value files, ours and a repository's, and keeps the datasets that one may name.

Each grant is a file of its own, so that a relay knows it too, whatever state the database is in.
"""

import hashlib
import io
import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dotenv.parser import parse_stream
from msgspec import Struct

from cognee_memd.base.launch import PREFIXES
from cognee_memd.base.problems import Problem
from cognee_memd.base.project import find_project
from cognee_memd.base.state import StateFolder
from cognee_memd.settings.values import Settings

MAX_FILE_BYTES = 256 << 10


class SettingsFile(Struct, frozen=True):
    values: dict[str, str] = {}
    problems: list[Problem] = []


def read_settings(path: Path) -> SettingsFile:
    """A file that cannot be read stops capture, since it may hold a rule."""
    try:
        if not path.is_file():
            return SettingsFile()
        if path.stat().st_size > MAX_FILE_BYTES:
            return unreadable(path, f"it is over {MAX_FILE_BYTES >> 10} KB", "shorten it")
        text = path.read_text("utf-8-sig")
    except UnicodeError:
        return unreadable(path, "it is not UTF-8 text", "save it as UTF-8")
    except OSError as error:
        return unreadable(path, str(error.strerror), "check its permissions")
    if "\0" in text:
        return unreadable(path, "it is not UTF-8 text", "save it as UTF-8")

    found = SettingsFile()
    for binding in parse_stream(io.StringIO(text)):
        name, source = (binding.key or "").upper(), binding.original.string
        # Curly quotes come from word processors, and would end up inside the value.
        if binding.error or (name and (binding.value is None or binding.value[:1] in set("“‘"))):
            line = binding.original.line + source[: -len(source.lstrip())].count("\n")
            found.problems.append(bad_line(path, line, source))
        elif name.startswith(PREFIXES):
            found.values[name] = binding.value or ""
    return SettingsFile(without_blanks(found.values), found.problems)


def without_blanks(values: dict[str, str]) -> dict[str, str]:
    return {name: value.strip() for name, value in values.items() if value.strip()}


def unreadable(path: Path, cause: str, fix: str) -> SettingsFile:
    message = f"capture is stopped: cannot read {path}: {cause}"
    return SettingsFile(problems=[Problem("capture-rule", message, fix)])


def bad_line(path: Path, line: int, source: str) -> Problem:
    message = f"{path}, line {line}, is not NAME=value"
    fix = "correct it, with straight quotes around a value that holds spaces or quotes"
    # These say what may be kept and where it may go.
    if re.search(r"COGNEE_(CAPTURE|PLUGIN_DATASET|\w*BACKEND)", source.upper()):
        return Problem("capture-rule", f"capture is stopped: {message}", fix)
    return Problem("setting", message, fix)


class Claim(NamedTuple):
    """A repository's file names another dataset than the user's own."""

    file: str
    root: str  # the working tree that it applies to, which may lie below the file
    settings: Settings  # with that dataset

    @property
    def key(self) -> str:
        """A grant follows its checkout when that moves, and no other inherits it."""
        folder = os.path.dirname(self.file)
        holder = find_project(folder).traits or (folder,)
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
