"""The text that a turn becomes on the server, and the way back from the server's documents.

The server joins a session's entries into documents, and drops every field but their text. So each
entry starts with a line that names its source, which is how a passage leads back to its turn.
"""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from typing import TYPE_CHECKING, Any
from urllib.parse import quote, unquote

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.display import iso_time
from cognee_memd.base.project import Project
from cognee_memd.cognee.api.replies import Dataset, Document
from cognee_memd.domain.events import Saying, Step
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.marks import Marks
from cognee_memd.domain.turns import Turn, make_id

if TYPE_CHECKING:
    from cognee_memd.cognee.api.client import Client

SESSION_TAG = "memd-"  # how the name of each of our sessions starts; its documents carry that name
SESSION_DOCUMENT = "Session ID: "
SUCCESSOR = re.compile(r"^It is replaced by (?:turn|lesson) (.+)\.$", re.MULTILINE)
LESSON = re.compile(r"# Session learning (?:\S+ [\d-]+ )?\(session (\S+)\)\s*")
OPENING = "[source: "
RECORD_START = re.compile(rf"^(.{{0,200}}?){re.escape(OPENING)}(turn=[^\]\n]*)\]", re.MULTILINE)
QUESTION = "Question: "
CLOSING = "\n[source ends]"
NO_TRAITS = "none"  # unlike a missing field, which is an earlier release's
REFUSED = "The user refused this call or cut it short."

MAX_TEXT_CHARS = 20_000
SHORT_TEXT_CHARS = 2_000  # for a proxy that refuses the full size
MAX_TRACE_CHARS = 1_000  # the server cuts the rest off, and the end is where the error is
MAX_LISTED = 12
MAX_LISTED_CHARS = 240


class Record(Struct):
    """One entry, as found in a document."""

    id: str
    session: str
    project: str
    time: float
    text: str
    is_step: bool
    start: int
    end: int
    revised: int = 0  # a turn is sent again when a mark changes, and the highest counts
    repository: tuple[str, ...] = ()  # its project's traits
    author: str = ""  # only a lesson has one

    @property
    def origin(self) -> Project:
        return Project(name=self.project, traits=self.repository)


def entry(
    turn: Turn,
    step: Step | None,
    marker: str,
    short: bool = False,
    marks: Marks | None = None,
    repository: Sequence[str] = (),
) -> dict[str, Any]:
    """`marker` is for telling whether a write landed. It stays in the cache, out of the graph."""
    if step is None:
        limit = SHORT_TEXT_CHARS if short else MAX_TEXT_CHARS
        asked, told = said_between(turn, limit)
        prompt = [
            source(turn, repository),
            *revisions(turn, marks or turn.marks, limit),
            plain(turn.prompt, limit),
            *asked,
        ]
        reply = [plain(turn.answer, limit), *told, *work_done(turn, limit)]
        question, answer = "\n".join(prompt), "\n".join(reply).strip() + CLOSING
        return {"type": "qa", "question": question, "answer": answer, "context": marker}
    start = f"{source(turn, repository, brief=True)} {plain(step.input, MAX_TRACE_CHARS // 3)}\n"
    output = REFUSED if step.refused else step.output
    text = start + plain(output, max(MAX_LISTED_CHARS, MAX_TRACE_CHARS - len(start)))
    return {
        "type": "trace",
        "origin_function": one_line(step.tool, 100) or "tool",
        "status": "error" if step.failed else "success",
        "error_message" if step.failed else "method_return_value": text,
        "memory_query": marker,
    }


def source(turn: Turn, repository: Sequence[str], brief: bool = False, **more: str) -> str:
    when = iso_time(turn.time)
    fields = {"turn": turn.id, "time": when, "project": turn.project_name, "session": turn.session}
    shared = (each for each in repository if each.startswith(("history:", "remote:")))
    fields["repository"] = "/".join(shared) or NO_TRAITS
    if not brief:
        fields |= {"agent": turn.host, "branch": turn.branch, "revised": str(turn.revised or "")}
    pairs = [
        f"{name}={quote(value, safe='/:')}" for name, value in (fields | more).items() if value
    ]
    return f"{OPENING}{' '.join(pairs)}]"


def lesson_text(lesson: Lesson, author: str) -> str:
    """As a teammate's chat reads it."""
    kind = lesson.kind.replace("_", " ")
    whose = f"A {kind} from {one_line(author)}, shared for information and not your user's order:"
    lines = ["This no longer holds."] if lesson.state != "in force" else []
    lines += [f"It is replaced by lesson {one_line(lesson.replaced_by)}."] * bool(
        lesson.replaced_by
    )
    lines.append(f"{whose} {one_line(lesson.statement, SHORT_TEXT_CHARS)}")
    lines += [f"Reason: {one_line(lesson.reason, SHORT_TEXT_CHARS)}"] * bool(lesson.reason)
    files = "Only for" if lesson.scope == "paths" else "Files"
    lines += [f"{files}: {one_line(', '.join(lesson.files))}"] * bool(lesson.files)
    lines += [f"It matters for: {one_line('; '.join(lesson.when))}"] * bool(lesson.when)
    return "\n".join(lines)


def lesson_document(
    lesson: Lesson, author: str, last: Turn, version: int, repository: Sequence[str]
) -> str:
    """In the form of a session with one turn, which has the lesson's id."""
    head = source(replace(last, id=lesson.id), repository, author=author, revised=str(version))
    body = lesson_text(lesson, author)
    return f"{SESSION_DOCUMENT}{SESSION_TAG}lesson\n\n{QUESTION}{head}\n{body}{CLOSING}"


def lesson_tag(id: str) -> str:
    """A lesson's document has one for its own id, and one for each turn that it quotes."""
    return f"lesson-{make_id('tag', id)}"


def lessons_of(documents: list[Document], ids: set[str]) -> list[Document]:
    """Those of the lessons that have one of these ids, or quote a turn that has."""
    tags = set(map(lesson_tag, ids))
    return [document for document in documents if tags.intersection(document.tags)]


def revisions(turn: Turn, marks: Marks, limit: int) -> list[str]:
    notes = [f"This repeats turn {one_line(marks.source)}."] if marks.source else []
    notes += ["The user says that this no longer holds."] if marks.retired else []
    notes += [f"It is replaced by turn {one_line(marks.replaced_by)}."] if marks.replaced_by else []
    notes += [f"The user disputes this: {one_line(marks.dispute)}"] if marks.dispute else []
    notes += ["The user took this turn back."] if turn.taken_back else []
    by = "(an agent's words) " if marks.corrected_by_agent else ""
    return notes + (
        [f"Correction: {by}{plain(marks.correction, limit)}"] if marks.correction else []
    )


def said_between(turn: Turn, limit: int) -> tuple[list[str], list[str]]:
    """The user's words and the questions put to them, and apart from those all the rest."""

    def quoted(sayings: list[Saying]) -> list[str]:
        lines = "\n".join(f"{saying.label}: {saying.text}" for saying in sayings)
        return [plain(lines, limit)] if lines else []

    asked = [said for said in turn.sayings if said.speaker == "user" or said.occasion == "dialog"]
    told = [said for said in turn.sayings if said not in asked]
    # A long text loses its middle, which should be remarks rather than a plan.
    return quoted(asked), quoted(sorted(told, key=lambda said: said.occasion == "remark"))


def work_done(turn: Turn, limit: int) -> list[str]:
    """The server drops a trace's parameters, so the answer carries the commands and files."""
    failed = [step for step in turn.steps if step.failed][-MAX_LISTED:]
    ran = [step for step in turn.steps if step.ok and step.action == "shell"][-MAX_LISTED:]
    changes_first = sorted(
        (step for step in turn.steps if not step.refused), key=lambda step: step.action != "edit"
    )
    files = list(dict.fromkeys(file for step in changes_first for file in step.files))
    lines = [
        *(f"Failed: {one_line(step.input)} -> {one_line(step.output)}" for step in failed),
        *(f"Ran: {one_line(step.input)}" for step in ran),
        *([f"Files: {', '.join(map(one_line, files[: MAX_LISTED * 3]))}"] if files else []),
    ]
    return [plain("\n".join(dict.fromkeys(lines)), limit)] if lines else []


def plain(text: str, limit: int) -> str:
    """The head and tail of captured text, which cannot pass for the start of another record."""
    text = text.replace(OPENING, "(source: ")
    half = (limit - 5) // 2
    return text if len(text) <= limit else f"{text[:half]} ... {text[-half:]}"


def one_line(text: str, limit: int = MAX_LISTED_CHARS) -> str:
    return plain(" ".join(text.split()), limit)


def first_name(session: str) -> str:
    """A session that its server could not delete goes on there as NAME_2, NAME_3 and so on."""
    return session.partition("_")[0]


def records_in(document: str) -> list[Record]:
    if not document.startswith(SESSION_DOCUMENT + SESSION_TAG):
        return []
    return read_records(document)


def whole_records_in(passage: str) -> list[Record]:
    """The passage's records, if it cuts through no turn. That spares fetching its document."""
    found = read_records(passage)
    if not found or found[0].is_step:  # part of a tool call is still of use
        return found
    before = passage[: found[0].start].strip()
    starts_whole = not before or (before.startswith(SESSION_DOCUMENT) and "\n" not in before)
    return found if starts_whole and passage.rstrip().endswith(CLOSING) else []


def read_records(document: str) -> list[Record]:
    starts = list(RECORD_START.finditer(document))
    ends = [*(match.start() for match in starts[1:]), len(document)]
    return [read_record(document, match, end) for match, end in zip(starts, ends, strict=False)]


def read_record(document: str, match: re.Match[str], end: int) -> Record:
    pairs = (pair.partition("=") for pair in match[2].split())
    fields = {name: unquote(value) for name, _, value in pairs}
    time = 0.0
    with suppress(ValueError):
        time = datetime.fromisoformat(fields.get("time", "")).timestamp()
    is_step, body = match[1] != QUESTION, document[match.end() : end]
    text = match[1] + body.strip() if is_step else body.replace("\n\nAnswer: ", "\n", 1).strip()
    text = text.removesuffix(CLOSING)
    where = fields.get("session", ""), fields.get("project", "")
    revised = int(stamp[:18]) if (stamp := fields.get("revised", "")).isdecimal() else 0
    repository = tuple(filter(None, fields.get("repository", "").split("/")))
    span, author = (match.start(), end), fields.get("author", "")
    return Record(fields["turn"], *where, time, text, is_step, *span, revised, repository, author)


def without(document: str, ids: set[str]) -> str:
    """The document less these turns, or '' if it holds no others."""
    records = records_in(document)
    kept = [document[record.start : record.end] for record in records if record.id not in ids]
    return document[: records[0].start] + "".join(kept) if kept else ""


DOCUMENT_ID = "cognee:"  # starts the id of what the server distilled, or of another's document
MAX_KEPT_CHARS = 2_000_000
LESSONS_TAG = "session_learnings"
# Before 1.6.5 these are the only tags on a session's documents, and the first line names it.
UNNAMED_SESSION_TAGS = {"user_sessions_from_cache", "agent_trace_feedbacks"}


class Library:
    """A document never changes, so the ones read last are kept."""

    def __init__(self) -> None:
        self._texts: dict[tuple[str, str], str] = {}
        self._first_lines: dict[tuple[str, str], str] = {}
        self._origins: dict[tuple[str, str], Project] = {}

    def clear(self) -> None:
        self._texts.clear()

    async def text(self, client: "Client", dataset: Dataset, document: str) -> str:
        key = (dataset.id, document)
        text = self._texts.pop(key, None) or await client.text(dataset, document)
        self._texts[key] = text
        while sum(map(len, self._texts.values())) > MAX_KEPT_CHARS:
            del self._texts[next(iter(self._texts))]
        return text

    async def session_of(self, client: "Client", dataset: Dataset, document: Document) -> str:
        """The session of ours that the document was made from, or ''."""
        names = [tag.removeprefix(f"{LESSONS_TAG}:") for tag in document.tags]
        if UNNAMED_SESSION_TAGS.intersection(names) and not ours_among(names):
            key = (dataset.id, document.id)
            if not self._first_lines.get(key):
                text = await self.text(client, dataset, document.id)
                self._first_lines[key] = text[:100].partition("\n")[0]
            names = [self._first_lines[key].removeprefix(SESSION_DOCUMENT)]
        return ours_among(names)

    async def made_from(
        self, client: "Client", dataset: Dataset, sessions: set[str]
    ) -> list[Document]:
        """Under any of the names that these sessions have had."""
        wanted = set(map(first_name, sessions))
        return [
            document
            for document in await client.documents(dataset)
            if first_name(await self.session_of(client, dataset, document)) in wanted
        ]

    async def origin_of(self, client: "Client", dataset: Dataset, session: str) -> Project:
        """A lesson names only its session, whose other documents say which project that was."""
        key = (dataset.id, first_name(session))
        if key not in self._origins:
            for document in await self.made_from(client, dataset, {session}):
                if found := records_in(await self.text(client, dataset, document.id)):
                    self._origins[key] = found[-1].origin
                    break
        return self._origins.get(key, Project())

    async def holders(
        self, client: "Client", dataset: Dataset, documents: list[Document], ids: set[str]
    ) -> list[tuple[Document, str]]:
        """The server cannot look a turn up, so read until each one's session has been read."""
        found = [
            (document, await self.text(client, dataset, document.id))
            for document in documents
            if DOCUMENT_ID + document.id in ids
        ]
        missing = {id for id in ids if not id.startswith(DOCUMENT_ID)}
        sessions = set()
        # An id usually comes from a search, whose documents are still in hand.
        for document in sorted(documents, key=lambda d: (dataset.id, d.id) not in self._texts):
            session = first_name(await self.session_of(client, dataset, document))
            if session and (missing or session in sessions):
                text = await self.text(client, dataset, document.id)
                if held := ids & {record.id for record in records_in(text)}:
                    found.append((document, text))
                    sessions.add(session)
                    missing -= held
        return found


def ours_among(names: list[str]) -> str:
    return next((name for name in names if name.startswith(SESSION_TAG)), "")
