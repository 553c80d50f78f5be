"""Takes forgotten text out of the files beside the database: copies, the spool and logs."""

import mmap
import os
import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import msgspec

from cognee_memd.store import salvage

FEWEST_BYTES = 12  # anything shorter is found by chance
MAX_UNSIFTED = 200
WORD = re.compile(rb"[A-Za-z]{3,}")
SMALLEST_PAGE, LINK_BYTES = 512, 4  # a long row goes on in another page, after that page's link


def spare_candidates(database: Path) -> list[Path]:
    recovered = filter(salvage.was_recovered_whole, salvage.damaged_copies(database))
    return [*database.parent.glob(f"{database.name}.format-*.bak"), *recovered]


def drop_if_spare(copy: Path, known: set[tuple[str, str]]) -> None:
    """Delete a copy of the database, unless it holds a turn that the database does not know."""
    with suppress(OSError, *salvage.UNREADABLE):  # then it is searched like any other file
        with closing(sqlite3.connect(f"{copy.absolute().as_uri()}?immutable=1", uri=True)) as db:
            db.execute("PRAGMA writable_schema = ON")
            is_spare = known.issuperset(db.execute("SELECT id, dataset FROM turns NOT INDEXED"))
        if is_spare:
            for file in (copy, *copy.parent.glob(f"{copy.name}[-.]*")):
                file.unlink()


def files_in(folders: Iterable[Path], but: set[Path]) -> Iterator[Path]:
    for top in folders:
        for folder, inner, names in os.walk(top):
            inner[:] = [name for name in inner if Path(folder, name) not in but]
            for file in (Path(folder, name) for name in names):
                if file not in but and file.is_file() and not file.is_symlink():
                    yield file


def found_in(file: Path, texts: set[str]) -> set[str]:
    with (
        suppress(FileNotFoundError, ValueError),  # it has gone, or is empty
        file.open("rb") as opened,
        mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ) as data,
    ):
        return {text for text in likely_in(data, texts) if any(spans_of(text, data))}
    return set()


def likely_in(data: mmap.mmap, texts: set[str]) -> Iterable[str]:
    """Each search reads the whole file, so many texts are first sifted by their words."""
    if len(texts) <= MAX_UNSIFTED:
        return texts
    present = {word[0] for word in WORD.finditer(data)}

    def is_likely(text: str) -> bool:
        missing = [word for word in WORD.findall(text.encode())[1:-1] if word not in present]
        return len(missing) <= 1  # a page may end inside one

    return filter(is_likely, texts)


def blank(file: Path, texts: Iterable[str]) -> None:
    """Write spaces over the text. All else in the file keeps its place, and can still be read."""
    with file.open("r+b") as opened, mmap.mmap(opened.fileno(), 0) as data:
        for start, end in [span for text in texts for span in spans_of(text, data)]:
            data[start:end] = b" " * (end - start)
        data.flush()


def spans_of(text: str, data: mmap.mmap) -> Iterator[tuple[int, int]]:
    for wanted in {text.encode(), msgspec.json.encode(text)[1:-1]}:
        if len(wanted) >= FEWEST_BYTES:
            yield from ((at, at + len(wanted)) for at in places(wanted, data))
            yield from split_spans(wanted, data)


def split_spans(wanted: bytes, data: mmap.mmap) -> Iterator[tuple[int, int]]:
    """Where a page ends inside the text. One of its halves is then whole."""
    half, cuts = len(wanted) // 2, set[int]()
    for at in places(wanted[:half], data):
        there = data[at : at + len(wanted)]
        same = next((n for n, byte in enumerate(there) if byte != wanted[n]), len(there))
        cuts.update(range(max(half, same - 1), min(same + 1, len(wanted))))
    for at in places(wanted[half:], data):
        cuts.add(half - (at - LINK_BYTES) % SMALLEST_PAGE)
    for cut in (cut for cut in cuts if cut > 0):
        head, tail = wanted[:cut], wanted[cut:]
        for at in places(tail, data):
            if at % SMALLEST_PAGE == LINK_BYTES:
                page = at - LINK_BYTES
                for start in places(head, data):
                    if leads_to(page, start + cut, data):
                        yield from ((start, start + cut), (at, at + len(tail)))


def leads_to(page: int, end: int, data: mmap.mmap) -> bool:
    """Whether the text that stops at `end` goes on in the page at this offset."""
    size = int.from_bytes(data[16:18])
    size = size if size >= SMALLEST_PAGE and size.bit_count() == 1 else 4096
    link = (page // size + 1).to_bytes(LINK_BYTES)
    at = end if end % size else end - size  # after a row's first part, or at its page's start
    return data[at : at + LINK_BYTES] == link


def places(wanted: bytes, data: mmap.mmap) -> Iterator[int]:
    at = -1
    while (at := data.find(wanted, at + 1)) >= 0:
        yield at
