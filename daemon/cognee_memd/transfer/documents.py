"""Reads Markdown: a file of notes such as MEMORY.md, or one decision record."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.project import Project
from cognee_memd.domain.events import Step
from cognee_memd.domain.export_lines import RECORD_MARK, Item, Kind, TurnLine, moment
from cognee_memd.domain.turns import make_id
from cognee_memd.privacy.redact import PRIVATE, Redactor
from cognee_memd.recall import history

MAX_BYTES = 2 << 20
FRONT_MATTER = re.compile(r"\s*---\n(\w[\w-]*:.*?)\n---\n", re.DOTALL)
HEADING = re.compile(r" {0,3}#{1,6}\s+(.*)")
UNDERLINE = re.compile(r"(?:={3,}|-{3,})$")
FENCE = re.compile(r"\s*(```|~~~)")
BULLET = re.compile(r"(?:[-*+•]|\d{1,4}[.)])\s+")
EXPLAINS = re.compile(r"\W*(?:why|reason|rationale|because|how to apply)\b", re.IGNORECASE)
INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^):]*\.md\)")
FIELD = r"(?im)^[-*#|_ \t]*{}[*_ \t]*[:|\n][-*_\s\"':]{{0,20}}"  # "Date: …", or under a heading
DATE = re.compile(FIELD.format("date") + r"(\d{4}-\d\d-\d\d)")
RETIRED = re.compile(FIELD.format("status") + r"(?:super[sc]eded|deprecated|obsolete|replaced)")


class Block(NamedTuple):
    number: int
    heading: str
    lines: list[str]
    bullet: bool


def read(path: Path, kind: Kind, project: Project, alone: bool) -> Iterator[Item]:
    """Unless the file comes `alone`, those that it links to are being imported with it."""
    # Redacted whole, as a <private> part or a key may span what become several notes.
    text = Redactor().redact(load(path))
    if alone and text.isspace():
        raise UserError("it is empty")
    if text.startswith(RECORD_MARK):  # our own: its memories may since have been forgotten
        return
    source = project.relative(os.path.abspath(path), "")
    turn = TurnLine(
        id="",
        session="",
        host=kind,
        kind="decision" if kind == "decisions" else "note",
        project=replace(project, branch=""),
        time=date_of(path, project.root, text if kind == "decisions" else ""),
        steps=[Step(tool="Read", action="read", input=source, files=[source])],
    )
    parts = record(text, turn, path) if kind == "decisions" else notes(text, turn, not alone)
    for number, found in parts:
        yield Item(number, replace(found, session=f"{kind}-{found.id}"))


def load(path: Path) -> str:
    if path.stat().st_size > MAX_BYTES:
        raise UserError(f"the file is over {MAX_BYTES >> 20} MB", "split it up")
    try:
        text = unicodedata.normalize("NFC", path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise UserError("the text is not UTF-8", "save the file as UTF-8") from None
    if "\0" in text:
        raise UserError("it holds NUL bytes, so it is not plain text", "save the file as UTF-8")
    return "\n".join(line.rstrip() for line in text.split("\n")) + "\n"


def date_of(path: Path, root: str, text: str) -> datetime:
    with suppress(ValueError):
        if stated := DATE.search(text):  # noon is the same day almost everywhere
            return datetime.fromisoformat(stated[1]).replace(hour=12, tzinfo=UTC)
    # In a fresh clone, every file was modified today.
    log = ("log", "-1", "--no-show-signature", "--format=%at", "--", os.path.abspath(path))
    committed = history.git(root, *log).strip()
    return moment(int(committed) if committed.isdigit() else path.stat().st_mtime)


def record(text: str, turn: TurnLine, path: Path) -> Iterator[tuple[int, TurnLine]]:
    front = FRONT_MATTER.match(text)
    lines = text[front.end() if front else 0 :].strip().split("\n")
    title = path.stem
    if heading := HEADING.match(lines[0]):
        title, lines = heading[1].rstrip("# "), lines[1:]
    elif len(lines) > 1 and UNDERLINE.match(lines[1]):
        title, lines = lines[0], lines[2:]
    if body := "\n".join(lines).strip():
        # The id outlives edits, so that they replace the record and a forgotten one stays so.
        id = make_id(turn.project.name, f"{turn.steps[0].input}\0{title}")
        retired = bool(RETIRED.search(text))
        yield 0, replace(turn, id=id, prompt=title, answer=body, replaced=retired)


def notes(text: str, turn: TurnLine, indexed: bool) -> Iterator[tuple[int, TurnLine]]:
    front = FRONT_MATTER.match(text)
    # Claude Code keeps one memory to a file, under a description, and lists them in MEMORY.md.
    if front and (described := re.search(r"^description: (.+)", front[1], re.MULTILINE)):
        found = [(1, described[1].strip("\"'"), text[front.end() :].strip())]
    else:
        if front:
            text = "\n" * front[0].count("\n") + text[front.end() :]
        found = list(split_notes(text))
    for number, heading, note in found:
        if note not in ("", PRIVATE) and not (indexed and INDEX_ENTRY.match(note)):
            id = make_id(turn.project.name, " ".join(note.split()))
            yield number, replace(turn, id=id, prompt=f"{heading}: {note}" if heading else note)


def split_notes(text: str) -> Iterator[tuple[int, str, str]]:
    """A note is a list item or a paragraph, with whatever explains or completes it."""
    for heading, section in groupby(blocks(text), lambda block: block.heading):
        groups: list[list[Block]] = []
        for block in section:
            first = groups[-1][0] if groups else None
            announced = first and not first.bullet and first.lines[-1].endswith(":")
            follows = EXPLAINS.match(block.lines[0]) or FENCE.match(block.lines[0])
            if first and (follows or (announced and block.bullet) or block.lines[0][0].isspace()):
                groups[-1].append(block)
            else:
                groups.append([block])
        for group in groups:
            note = "\n".join(line for block in group for line in block.lines).strip()
            marker = BULLET.match(note)
            yield group[0].number, heading, note[marker.end() if marker else 0 :]


def blocks(text: str) -> list[Block]:
    found: list[Block] = []
    heading, fence, gap = "", "", True
    for number, line in enumerate(text.split("\n"), 1):
        fenced, edge = bool(fence), FENCE.match(line)
        if edge and fence in ("", edge[1]):
            fence = "" if fence else edge[1]
        if fenced:
            found[-1].lines.append(line)
        elif title := HEADING.match(line):
            heading, gap = title[1].rstrip("# "), True
        elif not line or UNDERLINE.match(line):
            if line and not (gap or found[-1].bullet):
                heading = " ".join(found.pop().lines)
            gap = True
        elif gap or BULLET.match(line):
            found.append(Block(number, heading, [line], bool(BULLET.match(line))))
            gap = False
        else:
            found[-1].lines.append(line)
    return found
