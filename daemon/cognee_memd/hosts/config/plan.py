"""The changes that setup or uninstall would make: worked out in memory, then written."""

import errno
import os
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, field
from json import JSONDecodeError
from pathlib import Path
from typing import Protocol

import msgspec

from cognee_memd.base.errors import UserError
from cognee_memd.base.files import replace
from cognee_memd.base.state import StateFolder
from cognee_memd.hosts.config.json_text import JsonText

MAX_CONFIG_BYTES = 64 * 1024 * 1024
UNREADABLE = (ValueError, RecursionError, UserError)  # both parsers raise kinds of ValueError


class Receipt(msgspec.Struct):
    """What the files themselves cannot tell us. It holds nothing of their content."""

    created: set[str] = set()  # files and folders
    empty: dict[str, str] = {}  # how each object, list or file that we filled looked before
    settings: set[str] = set()  # plain values that we set, unlike those the user chose
    left_out: set[str] = set()  # agents that the user chose not to connect
    service: bool | None = None  # whether the user chose to have the service, if they chose
    wired_at: dict[str, float] = {}  # when setup last changed each agent's hooks
    pythons: dict[str, set[str]] = {}  # of each copy that ran setup, by the machine's name

    @classmethod
    def load(cls, state: StateFolder) -> "Receipt":
        # Without one, uninstall still finds our entries; it may leave an empty `{}` behind.
        with suppress(OSError, msgspec.DecodeError):
            return msgspec.json.decode((state.path / "setup.json").read_bytes(), type=cls)
        return cls()

    def save(self, state: StateFolder) -> None:
        if self != Receipt.load(state):
            try:
                state.create()
                replace(state.path / "setup.json", msgspec.json.encode(self, order="sorted"))
            except OSError as error:
                raise state.unwritable(error) from None


class Addition(Protocol):
    """Something of ours in one file. Both methods are safe to repeat."""

    @property
    def path(self) -> Path: ...

    @property
    def what(self) -> str: ...

    def add(self, text: str, receipt: Receipt) -> str: ...

    def remove(self, text: str, receipt: Receipt) -> str: ...


@dataclass
class Draft:
    before: str
    text: str
    changes: list[str] = field(default_factory=list)


class Plan:
    def __init__(self, state: StateFolder) -> None:
        self._state = state
        self._drafts: dict[Path, Draft] = {}
        self._links: dict[Path, Path | None] = {}
        self.receipt = Receipt.load(state)
        self.errors: dict[Path, UserError] = {}
        self.notes: list[str] = []

    @property
    def changes(self) -> dict[Path, list[str]]:
        files = {path: d.changes for path, d in self._drafts.items() if d.text != d.before}
        links = {path: [f"link to {to}" if to else "remove"] for path, to in self._links.items()}
        return files | links

    def text(self, path: Path) -> str:
        """The file as planned so far; empty when it is missing or cannot be read."""
        if path not in self._drafts:
            try:
                text = read(path)
            except UserError as error:
                self.errors[path], text = error, ""
            self._drafts[path] = Draft(text, text)
        return self._drafts[path].text

    def json(self, path: Path, *, comments: bool = False) -> JsonText:
        try:
            return JsonText(self.text(path), comments=comments)
        except UNREADABLE as error:
            self.refuse(path, error)
            return JsonText("")

    def put(self, addition: Addition, wanted: bool) -> bool:
        """Plan to add or remove `addition`. Returns whether that changes anything."""
        before = self.text(addition.path)
        if addition.path in self.errors:
            return False
        draft, receipt = self._drafts[addition.path], deepcopy(self.receipt)
        try:
            draft.text = (addition.add if wanted else addition.remove)(before, receipt)
        except UNREADABLE as error:
            self.refuse(addition.path, error)
            return False
        self.receipt = receipt
        if draft.text != before:
            draft.changes.append(f"{'set' if wanted else 'remove'} {addition.what}")
        return draft.text != before

    def link(self, path: Path, target: Path | None) -> None:
        """Plan to make or remove a symbolic link. One that somebody else made stays."""
        ours = path.is_symlink() and str(path) in self.receipt.created
        if target is None:
            if ours:
                self._links[path] = None
        elif target.exists() and (path.readlink() != target if ours else not path.exists()):
            self._links[path] = target

    def refuse(self, path: Path, error: Exception) -> None:
        """Leave the file as it is, and say why."""
        if isinstance(error, JSONDecodeError):
            error = unparsable(path, f"{error.msg} (at line {error.lineno}, column {error.colno})")
        elif isinstance(error, RecursionError):
            error = unparsable(path, "it is nested too deeply")
        elif not isinstance(error, UserError):
            last_line = self.text(path).rstrip().count("\n") + 1
            error = unparsable(path, str(error).replace("end of document", f"line {last_line}"))
        self.errors[path] = error
        self._drafts[path].text = self._drafts[path].before

    def apply(self) -> None:
        for path in self.changes:
            try:
                if path in self._links:
                    self._relink(path, self._links[path])
                else:
                    self._write(path.resolve(), self._drafts[path].text)
            except OSError as error:
                cause = f"cannot write {path}: {error.strerror}"
                self.errors[path] = UserError(cause, "make it writable and run this again")
        self._remove_empty_folders()
        self.receipt.save(self._state)

    def _write(self, target: Path, text: str) -> None:
        created = self.receipt.created
        if not text and (str(target) in created or is_wholly_ours(read(target))):
            target.unlink()
            created.discard(str(target))
            return
        missing = [path for path in (target, *target.parents) if not path.exists()]
        nearest = (missing[-1].parent if missing else target).stat()
        if missing:
            self._make_room_for(target)
        elif not nearest.st_mode & 0o222:
            raise PermissionError(0, "it is read-only")
        try:
            replace(target, text.encode())
        except OSError as error:
            if error.errno != errno.EBUSY:
                raise
            target.write_bytes(text.encode())  # it is mounted by itself, as into a container
        if os.geteuid() == 0:  # or a container's root would lock the host's user out of the file
            for path in missing or [target]:
                with suppress(OSError):  # not every file system has owners
                    os.chown(path, nearest.st_uid, nearest.st_gid)

    def _relink(self, path: Path, target: Path | None) -> None:
        path.unlink(missing_ok=True)
        if target:
            self._make_room_for(path)
            path.symlink_to(target)

    def _make_room_for(self, target: Path) -> None:
        missing = [path for path in (target, *target.parents) if not path.exists()]
        target.parent.mkdir(parents=True, exist_ok=True)
        self.receipt.created.update(map(str, missing))

    def _remove_empty_folders(self) -> None:
        for name in sorted(self.receipt.created, reverse=True):
            with suppress(OSError):
                os.rmdir(name)
        self.receipt.created = set(filter(os.path.lexists, self.receipt.created))


MARK = "Written by `cognee-memd setup`, which replaces or deletes any file that has this line."


def is_wholly_ours(text: str) -> bool:
    return MARK in text


def unparsable(path: Path, cause: str) -> UserError:
    return UserError(f"{path} was left alone: {cause}", "correct it and run this again")


def read(path: Path) -> str:
    try:
        if path.stat().st_size > MAX_CONFIG_BYTES:
            raise unparsable(path, f"it is larger than {MAX_CONFIG_BYTES >> 20} MB")
        return path.read_bytes().decode()
    except FileNotFoundError:
        return ""
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise unparsable(path, f"it is not UTF-8 (at line {line})") from error
    except OSError as error:
        raise unparsable(path, f"it cannot be read: {error.strerror}") from error
