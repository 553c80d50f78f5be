"""Reads Markdown: notes such as MEMORY.md, a decision record, or the records of an export."""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime
from itertools import pairwise
from pathlib import Path

from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.git import git_output
from cognee_memd.base.project import REPOSITORY_SETTINGS, Project, find_project
from cognee_memd.domain.events import Step
from cognee_memd.domain.export_lines import RECORD_HEADER, Item, Kind, TurnLine, moment
from cognee_memd.domain.turns import RULE_FILES, make_id
from cognee_memd.hosts import HOSTS, transcripts
from cognee_memd.hosts.transcript import no_project
from cognee_memd.privacy.redact import PRIVATE, Redactor
from cognee_memd.transfer import markdown, records, rule_files, unread
from cognee_memd.transfer.markdown import CODE, Block

MAX_BYTES = 2 << 20
MAX_EXAMPLES = 10  # of a user's words with an agent's reply
INSTRUCTION_FILES = {name for host in HOSTS.values() for name in host.instruction_files}
AGENTS_MEMORY = re.compile(r"\.[^/]+/(?:.*/)?[\w-]*memor(?:y|ies)/")  # from the home folder
INDEX_ENTRY = re.compile(r"\[[^\]]*\]\([^):]*\.md\)")
# "Date: …", a row of a table, or the line under a heading.
FIELD = r"(?im)^[-*#>|_ \t]*{}[*_ \t]*[:|\n][-*_=\s\"':]{{0,40}}(.+)"
DAY = re.compile(r"\d{4}[-/.]\d\d?[-/.]\d\d?|\w+\.? \w+\.?,? \d{4}")
DAY_FORMS = ("%Y %m %d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y")
STRUCK_OUT = re.compile(r"~~.*?~~")
SUPERSEDED = re.compile(r"(?im)^[-*>_ \t]*super[sc]eded[- ]by\b")  # added under an older status
RETIRED = re.compile(r"\W*(super[sc]eded|deprecated|obsolete|replaced|retired|tried and dropped)\b")
DECLINED = re.compile(r"\W*(rejected|declined|withdrawn|abandoned|not accepted)\b")
UNDECIDED = re.compile(r"\W*(propos\w+|draft|pending|deferred|postponed|(?:in|under) \w+)\b")
SPEAKER = re.compile(r" \((?:user|agent|subagent)\)$")


def read(
    path: Path, kind: Kind, here: Project, as_stored: Callable[[Project], Project], alone: bool
) -> Iterator[Item]:
    """Unless the file comes `alone`, those that it links to are being imported with it."""
    # Redacted whole, as a <private> part or a key may span what become several notes.
    text = Redactor().redact(load(path))
    if alone and text.isspace():
        raise UserError("it is empty")
    if not text.startswith(RECORD_HEADER):
        unread.check_text(text, exchanges_of_a_chat(path, kind))
    for project, part in by_project(Path(os.path.abspath(path)), text, here):
        yield from read_part(part, path, kind, as_stored(project), alone)


def exchanges_of_a_chat(path: Path, kind: Kind) -> int:
    """A rule or a record may give examples, and a MEMORY.md have a heading for each side."""
    if rule_files.is_named_as_one(path) or path.name in INSTRUCTION_FILES:
        return MAX_EXAMPLES + 1
    return 2 if is_memory(path) or kind != "notes" else 1


def is_memory(path: Path) -> bool:
    return "memory" in (path.stem.lower(), path.absolute().parent.name)


def by_project(path: Path, text: str, here: Project) -> list[tuple[Project, str]]:
    """A file that lies in no project, and is no agent's own, is about the present one."""
    home, ruled = Path.home(), rule_files.folder_ruled(path)
    if ruled:
        return [(here if ruled == home else find_project(str(ruled)), text)]
    for transcript in transcripts().values():
        if parts := transcript.notes_by_project(path, text):
            return parts
    from_home = str(path.relative_to(home)) if path.is_relative_to(home) else ""
    project = find_project(str(path.parent))
    is_project = project.traits or Path(project.root, REPOSITORY_SETTINGS).exists()
    if AGENTS_MEMORY.match(from_home) and (not is_project or project.root == str(home.resolve())):
        return [(no_project(os.path.dirname(from_home)), text)]
    return [(project if is_project else here, text)]


def read_part(text: str, path: Path, kind: Kind, project: Project, alone: bool) -> Iterator[Item]:
    source = project.relative(os.path.abspath(path), "")
    turn = TurnLine(
        id="",
        session="",
        host=kind,
        kind="decision" if kind == "decisions" else "note",
        project=replace(project, branch=""),
        time=last_changed(path, project.root),
        steps=[Step(tool="Read", action="read", input=source, files=[source])],
    )
    if text.startswith(RECORD_HEADER) or records.ids_in(text):
        parts = shared_records(text, replace(turn, host=records.SHARED, kind="decision"))
    elif kind == "decisions":
        parts = decision_record(text, turn, path)
    elif kind == RULE_FILES:
        parts = rule_files.read(text, turn, path)
    else:
        parts = notes_of(text, turn, not alone)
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


def last_changed(path: Path, root: str) -> datetime:
    # In a fresh clone, every file was modified today.
    log = ("log", "-1", "--no-show-signature", "--format=%at", "--", os.path.abspath(path))
    committed = git_output(root, *log).strip()
    return moment(int(committed) if committed.isdigit() else path.stat().st_mtime)


def notes_of(text: str, turn: TurnLine, indexed: bool) -> Iterator[tuple[int, TurnLine]]:
    def id_of(words: str) -> str:
        return make_id(turn.project.name, " ".join(words.split()))

    contexts: dict[str, str] = {}
    for note in markdown.split_notes(text):
        if note.text in ("", PRIVATE) or (indexed and INDEX_ENTRY.match(note.text)):
            continue
        prompt = f"{note.context}: {note.text}" if note.context else note.text
        # The same words under "Staging" and under "Production" are two notes.
        is_first = contexts.setdefault(id_of(note.text), note.context) == note.context
        id = id_of(note.text if is_first else prompt)
        original = note.whole and id_of(note.whole)  # 0.1.0 kept such a list as one note
        yield note.number, replace(turn, id=id, original=original, prompt=prompt)


def decision_record(text: str, turn: TurnLine, path: Path) -> Iterator[tuple[int, TurnLine]]:
    front, text = markdown.front_matter(text)
    blocks = markdown.blocks(text)
    title, body = markdown.front_field(front, "title") or path.stem, text.strip()
    first = next((block for block in blocks if block.type != "html_block"), None)
    if first and first.type == "heading":
        title, body = first.inlines[0], text.partition(first.source)[2].strip()
    if not body:
        return
    # The id outlives edits, so that they replace the record and a forgotten one stays so.
    id = make_id(turn.project.name, f"{turn.steps[0].input}\0{title}")
    prose = "\n".join([front, *(block.source for block in blocks if block.type not in CODE)])
    status = STRUCK_OUT.sub("", field("status", prose)).lower()
    if unaccepted := DECLINED.match(status) or UNDECIDED.match(status):
        title += f" (status: {unaccepted[1]})"
    void = bool(RETIRED.match(status) or DECLINED.match(status) or SUPERSEDED.search(prose))
    time = noon_of(field("date", prose)) or turn.time
    yield 0, replace(turn, id=id, time=time, prompt=title, answer=body, replaced=void)


def field(name: str, prose: str) -> str:
    found = re.search(FIELD.format(name), prose)
    return found[1].strip() if found else ""


def noon_of(date: str) -> datetime | None:
    """Local noon, so that it is shown as the day written. 04/05/2023 is two days, and so none."""
    if not (day := DAY.match(re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", date))):
        return None
    for form in DAY_FORMS:
        with suppress(ValueError, OverflowError):
            parsed = datetime.strptime(" ".join(re.findall(r"\w+", day[0])), form)
            return parsed.replace(hour=12).astimezone()
    return None


def shared_records(text: str, turn: TurnLine) -> Iterator[tuple[int, TurnLine]]:
    """What a teammate's `export --format markdown` wrote: each title has its id below it."""
    blocks = markdown.blocks(text)
    titles = [
        at
        for at, (title, below) in enumerate(pairwise(blocks))
        if title.type == "heading" and below.type == "html_block" and records.ids_in(below.source)
    ]
    for start, end in pairwise([*titles, len(blocks)]):
        yield blocks[start].number, shared_record(blocks[start:end], turn)


def shared_record(blocks: list[Block], turn: TurnLine) -> TurnLine:
    title, comment, *rest = blocks
    original = min(records.ids_in(comment.source))
    sections: dict[str, list[str]] = {}
    lines = facts = list[str]()
    for block in rest:
        if block.type == "heading":
            lines = sections.setdefault(markdown.plain(block.inlines[0]), [])
        else:
            lines += [markdown.plain(inline) for inline in block.inlines] or [block.source]
    files = [path.strip("` ") for path in sections.pop("Files", [])]
    # The title stops short of the reason, and the whole decision is given below.
    prompt = markdown.plain(title.inlines[0])
    said = (
        SPEAKER.sub("", line) for name in ("Decision", "Why") for line in sections.get(name, [])
    )
    prompt = next((line for line in said if line.startswith(prompt.removesuffix("…"))), prompt)
    body = [
        f"{name}: {SPEAKER.sub('', line)}"
        for name, lines in sections.items()
        for line in lines
        if SPEAKER.sub("", line) != prompt
    ]
    changed = Step(tool="Edit", action="edit", input="\n".join(files), files=files)
    return replace(
        turn,
        id=make_id(records.SHARED, min(records.lessons_in(comment.source), default=original)),
        original=original,
        time=noon_of(field("date", "\n".join(facts))) or turn.time,
        prompt=prompt,
        answer="\n\n".join(body),
        steps=[*turn.steps, changed] if files else turn.steps,
        replaced=bool(RETIRED.match(field("status", "\n".join(facts)))),
        correction=" ".join(sections.get("Correction", [])),
    )
