"""The code graph's repositories, files and links."""

import sqlite3
from typing import NamedTuple

import msgspec
from msgspec import Struct

from cognee_memd.domain.code_graph import (
    Change,
    Facts,
    Link,
    Linked,
    Parsed,
    References,
    Removed,
    Symbol,
    Touched,
)

DROP_BATCH = 100
FILE = "SELECT {} FROM code_files WHERE repository = ? AND path = ?"


class Repository(Struct):
    seq: int
    root: str
    launch: dict[str, str]


class Totals(NamedTuple):
    files: int
    symbols: int
    links: int
    skipped: dict[str, int]
    updated: float
    parses: int


class Neighbourhood(NamedTuple):
    """A file and those next to it."""

    stamp: str
    skipped: str
    symbols: list[Symbol]
    targets: list[Link]
    lines: dict[str, dict[str, int]]  # of the targets' symbols
    dependents: list[Link]  # the closest of them
    dependent_count: int


def repositories(db: sqlite3.Connection) -> list[Repository]:
    rows = db.execute("SELECT seq, root, launch FROM code_repositories")
    return [Repository(seq, root, msgspec.json.decode(launch)) for seq, root, launch in rows]


def add(db: sqlite3.Connection, root: str, launch: dict[str, str]) -> int:
    db.execute(
        """INSERT INTO code_repositories (root, launch) VALUES (?, ?)
        ON CONFLICT (root) DO UPDATE SET launch = excluded.launch""",
        (root, msgspec.json.encode(launch).decode()),
    )
    return int(
        db.execute("SELECT seq FROM code_repositories WHERE root = ?", (root,)).fetchone()[0]
    )


def drop_some(db: sqlite3.Connection, repository: int) -> bool:
    """Delete a batch of files, or at last the repository. Return whether more is left."""
    db.execute("UPDATE code_repositories SET layout = '' WHERE seq = ?", (repository,))
    dropped = db.execute(
        """DELETE FROM code_files
        WHERE seq IN (SELECT seq FROM code_files WHERE repository = ? LIMIT ?)""",
        (repository, DROP_BATCH),
    ).rowcount
    if not dropped:
        db.execute("DELETE FROM code_repositories WHERE seq = ?", (repository,))
    return bool(dropped)


def apply(db: sqlite3.Connection, repository: int, changes: list[Change], time: float) -> None:
    for change in changes:
        key = (repository, change.path)
        match change:
            case Parsed():
                db.execute(
                    """INSERT INTO code_files
                        (repository, path, stamp, digest, skipped, symbols, refs)
                    VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (repository, path) DO UPDATE SET
                        stamp = excluded.stamp, digest = excluded.digest, refs = excluded.refs,
                        skipped = excluded.skipped, symbols = excluded.symbols""",
                    (
                        *key,
                        change.stamp,
                        change.digest,
                        change.skipped,
                        change.symbols,
                        change.references,
                    ),
                )
            case Touched():
                sql = "UPDATE code_files SET stamp = ? WHERE repository = ? AND path = ?"
                db.execute(sql, (change.stamp, *key))
            case Removed():
                db.execute("DELETE FROM code_files WHERE repository = ? AND path = ?", key)
            case Linked():
                replace_links(db, repository, change)
    parses = sum(isinstance(change, Parsed) and not change.skipped for change in changes)
    db.execute(
        "UPDATE code_repositories SET layout = '', updated = ?, parses = parses + ? WHERE seq = ?",
        (time, parses, repository),
    )


def replace_links(db: sqlite3.Connection, repository: int, linked: Linked) -> None:
    for (file,) in db.execute(FILE.format("seq"), (repository, linked.path)).fetchall():
        db.execute("DELETE FROM code_links WHERE file = ?", (file,))
        db.executemany(
            "INSERT INTO code_links (file, target, repository, calls, uses) VALUES (?, ?, ?, ?, ?)",
            [
                (file, link.path, repository, " ".join(link.calls), " ".join(link.uses))
                for link in linked.links
            ],
        )


def finish(db: sqlite3.Connection, repository: int, layout: str) -> None:
    sql = "UPDATE code_repositories SET layout = ?1 WHERE seq = ?2 AND layout != ?1"
    db.execute(sql, (layout, repository))


def layout(db: sqlite3.Connection, repository: int) -> str:
    rows = db.execute("SELECT layout FROM code_repositories WHERE seq = ?", (repository,))
    return "".join(row[0] for row in rows)


def versions(db: sqlite3.Connection, repository: int) -> dict[str, tuple[str, str]]:
    """Each file's stamp and digest."""
    sql = "SELECT path, stamp, digest FROM code_files WHERE repository = ?"
    return {path: (stamp, digest) for path, stamp, digest in db.execute(sql, (repository,))}


def facts(db: sqlite3.Connection, repository: int, path: str) -> Facts:
    for symbols, refs in db.execute(FILE.format("symbols, refs"), (repository, path)).fetchall():
        return Facts(decode_symbols(symbols), msgspec.json.decode(refs, type=References))
    return Facts()


def links_from(db: sqlite3.Connection, repository: int, path: str) -> list[Link]:
    rows = db.execute(
        f"SELECT target, calls, uses FROM code_links WHERE file = ({FILE.format('seq')})"
        " ORDER BY target",
        (repository, path),
    )
    return [Link(target, calls.split(), uses.split()) for target, calls, uses in rows]


def neighbourhood(
    db: sqlite3.Connection, repository: int, path: str, limit: int
) -> Neighbourhood | None:
    """With lines for the `limit` most called targets, and at most `limit` dependents."""
    key = (repository, path)
    rows = db.execute(FILE.format("stamp, skipped, symbols"), key).fetchall()
    if not rows:
        return None
    targets = sorted(links_from(db, *key), key=lambda link: (-len(link.calls), -len(link.uses)))
    lines = {
        link.path: {symbol.name: symbol.line for symbol in reversed(decode_symbols(symbols))}
        for link in targets[:limit]
        if link.calls
        for (symbols,) in db.execute(FILE.format("symbols"), (repository, link.path))
    }
    closest = db.execute(
        """SELECT path, calls, uses FROM (
            SELECT file, calls, uses FROM code_links WHERE repository = ? AND target = ?
            ORDER BY length(calls) + length(uses) DESC LIMIT ?
        ) JOIN code_files ON seq = file ORDER BY length(calls) + length(uses) DESC, path""",
        (*key, limit),
    )
    dependents = [Link(other, calls.split(), uses.split()) for other, calls, uses in closest]
    sql = "SELECT count(*) FROM code_links WHERE repository = ? AND target = ?"
    (count,) = db.execute(sql, key).fetchone()
    stamp, skipped, symbols = rows[0]
    return Neighbourhood(stamp, skipped, decode_symbols(symbols), targets, lines, dependents, count)


def totals(db: sqlite3.Connection, repository: int) -> Totals:
    groups = db.execute(
        """SELECT skipped, count(*), sum(json_array_length(symbols)) FROM code_files
        WHERE repository = ? GROUP BY skipped""",
        (repository,),
    ).fetchall()
    counts = {reason: count for reason, count, _ in groups}
    links, updated, parses = db.execute(
        """SELECT (SELECT count(*) FROM code_links WHERE repository = ?1), total(updated),
            total(parses) FROM code_repositories WHERE seq = ?1""",
        (repository,),
    ).fetchone()
    files = counts.pop("", 0)
    return Totals(files, sum(group[2] for group in groups), links, counts, updated, int(parses))


def decode_symbols(stored: str) -> list[Symbol]:
    return msgspec.json.decode(stored, type=list[Symbol])
