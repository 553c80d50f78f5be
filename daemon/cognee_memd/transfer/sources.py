"""Finds what is worth importing, tells what a path holds, and hands it to that kind's reader."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cognee_memd.base.errors import UserError
from cognee_memd.base.project import Project, find_project
from cognee_memd.capture.templates import is_template
from cognee_memd.domain.export_lines import (
    DOCUMENTS,
    FORMAT,
    MARKDOWN,
    RECORD_HEADER,
    VERSION,
    Fault,
    Header,
    Item,
    Kind,
    Line,
    TurnLine,
)
from cognee_memd.hosts import HOSTS, configs, json_lines, transcripts
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.json_lines import HEAD_ROWS, Row
from cognee_memd.transfer import commits, documents, records, sessions


def is_export(row: dict[str, Any]) -> bool:
    return row.get("format") == FORMAT or (
        row.get("type") in ("turn", "forgotten", "lesson") and "id" in row
    )


def read_export(rows: Iterable[Row]) -> Iterator[Item]:
    return json_lines.items(rows, export_line)


def export_line(row: dict[str, Any]) -> Iterator[Line]:
    line = msgspec.convert(row, Header | Line)
    if not isinstance(line, Header):
        yield line
    elif line.version > VERSION:
        cause = f"the export has format version {line.version}, and this release reads {VERSION}"
        raise UserError(cause, "upgrade cognee-memd")


STDIN = Path("-")
HEAD_BYTES = 4_096
COMMIT_BYTES = 1_000  # a commit's share of the progress bar
NUMBERED = re.compile(r"(?:adr[-_ ]?)?\d{1,4}[-_. ](?!\d\d-\d\d)", re.IGNORECASE)
RECORD_FOLDERS = ("adr", "adrs", "decisions", "decision-records", "architecture-decisions")
NOT_RECORDS = re.compile(r"^(?:readme|index)$|(?:^|^\d+[-_]|^adr[-_])template$", re.IGNORECASE)
TRANSCRIPTS = transcripts()
DATABASES = {name: each for name, each in TRANSCRIPTS.items() if each.databases}
SQLITE_HEADER = b"SQLite format 3\0"
RECOGNISERS: dict[Kind, Callable[[dict[str, Any]], bool]] = {
    "export": is_export,
    "sessions": sessions.recognises,
    **{name: transcript.recognises for name, transcript in TRANSCRIPTS.items()},
}


class Source(NamedTuple):
    path: Path
    kind: Kind | None  # None: JSON lines, whose content will tell
    size: int
    named: bool = True  # False: found in a folder, where other files may lie too


def find(path: Path, kind: Kind | None) -> list[Source]:
    if path == STDIN:
        if kind in (*DOCUMENTS, *DATABASES, "commits"):
            raise UserError(f"{kind} cannot come from standard input", "give a path")
        return [Source(path, kind, 0)]
    kind = kind or (kind_of_folder(path) if path.is_dir() else kind_of_file(path))
    if kind == "commits":
        number = commits.count(path)
        return [Source(path, kind, number * COMMIT_BYTES)] if number else []
    if not path.is_dir():
        return [Source(path, kind, path.stat().st_size)]
    files = files_under(path, MARKDOWN if kind in DOCUMENTS else (".jsonl",))
    if kind in DATABASES:
        files = iter(sorted(path.glob(DATABASES[kind].databases)))
    if kind == "decisions":
        files = (file for file in files if not NOT_RECORDS.search(file.stem))
    return [Source(file, kind, file.stat().st_size, named=False) for file in files]


def kind_of_file(path: Path) -> Kind | None:
    if is_database(path):
        for kind, reader in DATABASES.items():
            if reader.recognises_database(path):
                return kind
    if path.suffix.lower() not in MARKDOWN:
        return None
    folder = path.absolute().parent
    if is_exported(path):
        return "decisions"
    if "memory" in (path.stem.lower(), folder.name):
        return "notes"
    if NUMBERED.match(path.name) or folder.name.lower() in RECORD_FOLDERS:
        return "decisions"
    raise UserError(f"cannot tell what {path} holds", "add --from notes or --from decisions")


def is_database(path: Path) -> bool:
    return head_of(path).startswith(SQLITE_HEADER)


def head_of(path: Path) -> bytes:
    if not path.is_file():  # what is read from a pipe is gone
        return b""
    with path.open("rb") as file:
        return file.read(HEAD_BYTES)


def is_exported(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(len(RECORD_HEADER)) == RECORD_HEADER


def kind_of_folder(path: Path) -> Kind | None:
    if (path / ".git").exists():
        return "commits"
    for kind, reader in DATABASES.items():
        if any(path.glob(reader.databases)):
            return kind
    names = [file.name for file in path.iterdir() if file.suffix.lower() in MARKDOWN]
    numbered = 2 * sum(bool(NUMBERED.match(name)) for name in names) > len(names)
    exported = any(map(is_exported, path.glob(records.FILE_NAMES)))
    signs: dict[Kind | None, bool] = {
        "notes": "MEMORY.md" in names,
        "decisions": numbered or exported or path.resolve().name.lower() in RECORD_FOLDERS,
        None: any(files_under(path, (".jsonl",))),
    }
    if len(kinds := [kind for kind, seen in signs.items() if seen]) != 1:
        raise UserError(f"cannot tell what {path} holds", "name the kind with --from")
    return kinds[0]


def files_under(folder: Path, suffixes: tuple[str, ...]) -> Iterator[Path]:
    for parent, folders, names in os.walk(folder):
        folders[:] = sorted(set(folders) - {".git", "node_modules", "subagents"})
        files = (Path(parent, name) for name in sorted(names) if name.lower().endswith(suffixes))
        yield from filter(Path.is_file, files)


def read(
    source: Source,
    here: Project,
    advance: Callable[[int], None],
    as_stored: Callable[[Project], Project],
) -> Iterator[tuple[Kind, Item]]:
    path, kind = source.path, source.kind
    items: Iterable[Item]
    if kind == "commits":
        items = commits.read(path, lambda: advance(COMMIT_BYTES))
        yield from ((kind, item) for item in items)
    elif kind and kind in DOCUMENTS:
        items = documents.read(path, kind, as_stored(project_of(path, here)), source.named)
        yield from ((kind, item) for item in items)
        advance(source.size)
    elif kind in DATABASES:
        yield from ((kind, item) for item in read_database(source, kind, advance))
    else:
        with nullcontext(sys.stdin.buffer) if path == STDIN else path.open("rb") as file:
            yield from read_rows(source, json_lines.rows(file, advance), here)


def read_database(source: Source, kind: Kind, advance: Callable[[int], None]) -> Iterator[Item]:
    if not (is_database(source.path) and DATABASES[kind].recognises_database(source.path)):
        raise UserError(f"it is no database of {HOSTS[kind].title}'s", "check the path and --from")
    for share, items in DATABASES[kind].read_database(source.path):
        for item in items:
            if isinstance(turn := item.value, TurnLine) and not turn.scripted:
                folders = turn.project.root, str(Path.home())
                turn.scripted = is_template(turn.prompt, HOSTS[kind].templates, folders)
            yield item
        advance(round(share * source.size))


def read_rows(source: Source, rows: Iterator[Row], here: Project) -> Iterator[tuple[Kind, Item]]:
    found, head = recognise(rows)
    if source.named:
        kind = found or (source.kind if head else None)
        if kind is None:
            raise UserError(unrecognised(head))
        if source.kind not in (None, kind):
            raise UserError(f"it holds {kind}, not {source.kind}", "leave out --from")
    elif found and found in ([source.kind] if source.kind else TRANSCRIPTS):
        kind = found
    elif head and not found and isinstance(head[0][1], Fault):
        raise UserError(unrecognised(head))
    else:
        return
    readers: dict[Kind, Callable[[Iterable[Row]], Iterator[Item]]] = {
        "export": read_export,
        "sessions": lambda rows: sessions.read(rows, here),
        **{name: transcript(source.path).read for name, transcript in TRANSCRIPTS.items()},
    }
    yield from ((kind, item) for item in readers[kind](chain(head, rows)))


def recognise(rows: Iterator[Row]) -> tuple[Kind | None, list[Row]]:
    """The kind, and the rows that were taken to learn it."""
    head = []
    for number, row in islice(rows, HEAD_ROWS):
        head.append((number, row))
        for kind, recognises in RECOGNISERS.items():
            if isinstance(row, dict) and recognises(row):
                return kind, head
    return None, head


def unrecognised(head: list[Row]) -> str:
    if not head:
        return "it is empty"
    number, row = head[0]
    if isinstance(row, Fault):
        return f"nothing in it can be read. Line {number}: {row.cause}"
    return "it is no export, sessions.jsonl or transcript; `import --help` lists the kinds"


def project_of(document: Path, here: Project) -> Project:
    folder = document.absolute().parent
    for transcript in TRANSCRIPTS.values():
        if (cwd := transcript.cwd_of_notes(folder)) is not None:
            return find_project(cwd)
    project = find_project(str(folder))
    return project if project.traits else here  # only a repository has traits


RECORD_PARENTS = (".", "doc", "docs", "docs/architecture")


def offers(installation: Installation, here: Project) -> Iterator[tuple[Path, Kind, list[Source]]]:
    for path, kind in candidates(installation, here):
        with suppress(UserError, OSError):
            if path.exists() and (found := find(path, kind)):
                yield path, kind, found


def candidates(installation: Installation, here: Project) -> Iterator[tuple[Path, Kind]]:
    agents = [config(installation) for config in configs().values()]
    for agent in agents:
        yield from ((folder, agent.host.name) for folder in agent.transcript_folders())
    if not here.root:
        return
    root = Path(here.root)
    for agent in agents:
        yield from ((folder, "notes") for folder in agent.memory_folders(here))
    yield root / "MEMORY.md", "notes"
    if (root / ".git").exists():
        for parent in RECORD_PARENTS:
            yield from ((root / parent / name, "decisions") for name in RECORD_FOLDERS)
        yield root, "commits"
