"""Finds what is worth importing, tells what a path holds, and hands it to that kind's reader."""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext, suppress
from functools import cache
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from cognee_memd.base.errors import UserError
from cognee_memd.base.project import Project
from cognee_memd.capture.templates import fixed_parts, holds_any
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
from cognee_memd.domain.turns import RULE_FILES
from cognee_memd.hosts import HOSTS, configs, json_lines, transcripts
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.json_lines import HEAD_ROWS, Row
from cognee_memd.transfer import commits, documents, records, rule_files, sessions, unread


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
HEAD_CHARS = 64_000
SAMPLED_FILES = 5  # of a folder that holds nothing known
COMMIT_BYTES = 1_000  # a commit's share of the progress bar
NUMBERED = re.compile(r"(?:adr[-_ ]?)?\d{1,4}[-_. ](?!\d\d-\d\d)", re.IGNORECASE)
RECORD_FOLDERS = ("adr", "adrs", "decisions", "decision-records", "architecture-decisions")
NOT_RECORDS = re.compile(r"^(?:readme|index)$|(?:^|^\d+[-_]|^adr[-_])template$", re.IGNORECASE)
TRANSCRIPTS = transcripts()
DATABASES = {name: each for name, each in TRANSCRIPTS.items() if each.databases}
SQLITE_HEADER = "SQLite format 3\0"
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
    try:
        unread.check_path(path)
        kind = kind or (kind_of_folder(path) if path.is_dir() else kind_of_file(path))
    except unread.Unread as error:
        raise UserError(f"{path}: {error.cause}", error.fix) from None
    if kind == "commits":
        number = commits.count(path)
        return [Source(path, kind, number * COMMIT_BYTES)] if number else []
    found = []
    for file in files_of(path, kind) if path.is_dir() else [path]:
        # As a note, a rule would lose its paths.
        own = RULE_FILES if kind == "notes" and is_rule_file(file) else kind
        found.append(Source(file, own, file.stat().st_size, named=file == path))
    return found


def files_of(folder: Path, kind: Kind | None) -> list[Path]:
    if kind in DATABASES:
        return sorted(folder.glob(DATABASES[kind].databases))
    if kind not in DOCUMENTS:
        return list(files_under(folder, (".jsonl",)))
    files = list(files_under(folder, MARKDOWN if kind == "decisions" else rule_files.SUFFIXES))
    if kind == RULE_FILES:
        files = list(filter(is_rule_file, files)) or files
        return [file for file in files if file.stem.lower() != "readme"]
    return [file for file in files if kind == "notes" or not NOT_RECORDS.search(file.stem)]


def kind_of_file(path: Path) -> Kind | None:
    if is_database(path):
        for kind, reader in DATABASES.items():
            if reader.recognises_database(path):
                return kind
        raise UserError(f"{path} is a database that `import` does not read", unread.CONVERT)
    if is_rule_file(path):
        return RULE_FILES
    if path.suffix.lower() not in MARKDOWN:
        return None
    if is_exported(path):
        return "decisions"
    if documents.is_memory(path):
        return "notes"
    if NUMBERED.match(path.name) or path.absolute().parent.name.lower() in RECORD_FOLDERS:
        return "decisions"
    unread.check_text(head_of(path), documents.exchanges_of_a_chat(path, "notes"))
    fix = "add --from notes or --from decisions, or --from rules for an agent's instructions"
    raise UserError(f"cannot tell what {path} holds", fix)


def is_rule_file(path: Path) -> bool:
    if not path.name.lower().endswith(rule_files.SUFFIXES):
        return False
    return rule_files.is_named_as_one(path) or rule_files.has_paths(head_of(path))


def is_database(path: Path) -> bool:
    return head_of(path).startswith(SQLITE_HEADER)


def head_of(path: Path) -> str:
    """Empty for a pipe, whose bytes would be gone. Reading a file tells what is wrong with it."""
    with suppress(OSError):
        if path.is_file():
            with path.open(encoding="utf-8-sig", errors="replace") as file:
                return "\n".join(line.rstrip() for line in file.read(HEAD_CHARS).split("\n"))
    return ""


def is_exported(path: Path) -> bool:
    return head_of(path).startswith(RECORD_HEADER)


def kind_of_folder(path: Path) -> Kind | None:
    # Codex keeps its memories in a repository of their own.
    if (path / ".git").exists() and not (path / "memory_summary.md").exists():
        return "commits"
    for kind, reader in DATABASES.items():
        if any(path.glob(reader.databases)):
            return kind
    if rule_files.is_named_as_one(path):
        return RULE_FILES
    names = [file.name for file in path.iterdir() if file.suffix.lower() in MARKDOWN]
    numbered = 2 * sum(bool(NUMBERED.match(name)) for name in names) > len(names)
    exported = any(map(is_exported, path.glob(records.FILE_NAMES)))
    signs: dict[Kind | None, bool] = {
        "notes": "MEMORY.md" in names,
        "decisions": numbered or exported or path.resolve().name.lower() in RECORD_FOLDERS,
        None: any(files_under(path, (".jsonl",))),
    }
    if len(kinds := [kind for kind, seen in signs.items() if seen]) == 1:
        return kinds[0]
    if not kinds:
        if any(map(is_rule_file, files_under(path, rule_files.SUFFIXES))):
            return RULE_FILES
        name_unread(files_under(path, (*MARKDOWN, ".json", ".txt")))
    raise UserError(f"cannot tell what {path} holds", "name the kind with --from")


def name_unread(files: Iterable[Path]) -> None:
    """Say why a folder gave nothing, if its first files tell."""
    for file in islice(files, SAMPLED_FILES):
        unread.check_head(head_of(file))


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
    if not source.named and kind in DOCUMENTS:
        unread.check_path(path)
    if kind == "commits":
        items = commits.read(path, lambda: advance(COMMIT_BYTES))
        yield from ((kind, item) for item in items)
    elif kind and kind in DOCUMENTS:
        items = documents.read(path, kind, here, as_stored, source.named)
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

    @cache
    def templates_in(root: str) -> list[str]:
        return list(fixed_parts(HOSTS[kind].templates, [root, str(Path.home())]))

    for share, items in DATABASES[kind].read_database(source.path):
        for item in items:
            if isinstance(turn := item.value, TurnLine) and not turn.scripted:
                turn.scripted = holds_any(turn.prompt, templates_in(turn.project.root))
            yield item
        advance(round(share * source.size))


def read_rows(source: Source, rows: Iterator[Row], here: Project) -> Iterator[tuple[Kind, Item]]:
    found, head = recognise(rows)
    if not found and source.named and source.path != STDIN:
        unread.check_head(head_of(source.path))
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
    yield from ((root / place, RULE_FILES) for place in rule_files.PLACES)
    if (root / ".git").exists():
        for parent in RECORD_PARENTS:
            yield from ((root / parent / name, "decisions") for name in RECORD_FOLDERS)
        yield root, "commits"
