"""Hands out chats to be read, and takes in what any writer made of them."""

import time
import uuid
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

import anyio
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.display import one_line
from cognee_memd.base.project import Project
from cognee_memd.capture.scrub import scrub_text
from cognee_memd.domain.lessons import Lesson, Writer
from cognee_memd.lessons import request
from cognee_memd.lessons.check import Checked, Evidence, Failed, found_in
from cognee_memd.lessons.evidence import Chat
from cognee_memd.lessons.merging import Book, Merged
from cognee_memd.lessons.reply import Cited, Draft, drafts_in
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.episodes import Memory
from cognee_memd.settings import Settings
from cognee_memd.store import lessons, readings
from cognee_memd.store.database import Store
from cognee_memd.store.sessions import Session

LEASE_SECONDS = 1800.0
MAX_FAULTS = 20
SEARCHED_CHATS = 3


class Reading(Struct, frozen=True):
    id: str
    instructions: str
    text: str
    schema: dict[str, Any]
    session: int


class Outcome(Struct):
    added: int = 0
    confirmed: int = 0
    amended: int = 0
    replaced: int = 0
    known: int = 0  # it said nothing new
    dropped: int = 0
    suggested: int = 0  # of those added, the ones that wait for the user
    faults: list[str] = []  # why the first few were dropped

    def drop(self, fault: str) -> None:
        self.dropped += 1
        self.faults += [one_line(fault, 300)][: MAX_FAULTS - len(self.faults)]


Result = Merged | Failed
Known = dict[str, list[Lesson]]  # by project


class Learning:
    def __init__(self, store: Store, memory: Memory) -> None:
        self._store = store
        self._memory = memory
        self._run = uuid.uuid4().hex
        self._leasing = anyio.Lock()

    async def request(
        self, settings: Settings, project: str = "", session: int = 0, printed: bool = False
    ) -> Reading | None:
        """Lease the oldest unread chat's next turns. A `printed` lease outlives the daemon."""
        settings.require_readable_rules()
        holder = readings.PRINTED if printed else self._run
        async with self._leasing:
            while unread := await self._store.read(
                readings.next_unread, self._wanted(settings, project, session), request.MAX_TURNS
            ):
                digests = await anyio.to_thread.run_sync(request.digests, unread)
                turns, id = unread[: len(digests)], uuid.uuid4().hex[:12]
                is_empty = request.holds_nothing(turns)
                until = None if is_empty else time.time() + LEASE_SECONDS
                seqs = [turn.seq for turn in turns]
                if await self._store.write(readings.lease, id, seqs, holder, until) and until:
                    break
            else:
                return None
        first = turns[0]
        known = await self._known(settings, first.project, first.session)
        previous = await self._store.read(readings.before, first)

        def write() -> str:  # redacted again, since the user may have added a pattern
            text = request.text_of(first, previous, digests, known)
            return "\n".join(scrub_text(line, settings.redactor) for line in text.split("\n"))

        text = await anyio.to_thread.run_sync(write)
        return Reading(id, request.INSTRUCTIONS, text, request.SCHEMA, first.session_seq)

    async def release(self, reading: Reading | str) -> None:
        id = reading if isinstance(reading, str) else reading.id
        await self._store.write(readings.release, id)

    async def backlog(self, settings: Settings, project: str = "") -> tuple[int, int]:
        """The unread chats, and about how many characters their requests have."""
        wanted = self._wanted(settings, project, 0)
        chats, said = await self._store.read(readings.backlog, wanted, request.USUAL_TURN_CHARS)
        return chats, said + chats * (len(request.INSTRUCTIONS) + request.RELATED_CHARS // 2)

    async def submit(
        self, reply: str, settings: Settings, writer: Writer, reading: str = "", project: str = ""
    ) -> Outcome:
        """Without `reading`, it answers the printed request that it quotes, if there is one.

        A reply that holds no JSON is a UserError, and leaves the lease as it is.
        """
        drafts, faults = await anyio.to_thread.run_sync(drafts_in, reply)
        quoted = [quote.turn for draft in drafts for quote in draft.quotes]
        dataset, outcome = settings.dataset, Outcome()
        reading = reading or await self._store.read(readings.printed, dataset, project, quoted)
        for fault in faults:
            outcome.drop(scrub_text(fault, settings.redactor))
        results = await self.take(drafts, settings, writer, reading)
        for number, (draft, result) in enumerate(zip(drafts, results, strict=True), 1):
            if isinstance(result, Failed):
                name = scrub_text(draft.id, settings.redactor) or f"lesson {number}"
                outcome.drop(f"{name}: {result}")
            else:
                setattr(outcome, result.effect, getattr(outcome, result.effect) + 1)
                outcome.suggested += bool(result.waits)
        return outcome

    async def remember(
        self, draft: Draft, settings: Settings, writer: Writer, project: str, chat: Session | None
    ) -> Result:
        """One lesson whose quotations name no turn. The latest turn that holds each is meant.

        One process can hold several chats, so the project's latest are searched after the caller's.
        """
        place = settings.dataset, settings.server, project, chat.name if chat else ""
        seqs = await self._store.read(readings.latest_chats, *place, SEARCHED_CHATS)
        chats = [Chat(await self._store.read(readings.whole_chat, seq)) for seq in seqs]
        records = [record for chat in chats for record in reversed(chat.records)]

        def placed(cited: Cited) -> Cited:
            text = scrub_text(cited.text, settings.redactor)
            for speaker in ("user", ""):  # the agent may have repeated the user since
                for record in records:
                    if found_in(record, text, speaker):
                        return Cited(text, record.turn.id, speaker)
            return cited

        quotes = await anyio.to_thread.run_sync(lambda: list(map(placed, draft.quotes)))
        return (await self.take([replace(draft, quotes=quotes)], settings, writer))[0]

    async def take(
        self, drafts: list[Draft], settings: Settings, writer: Writer, reading: str = ""
    ) -> list[Result]:
        settings.require_readable_rules()
        dataset, server = settings.dataset, settings.server
        quoted = [quote.turn for draft in drafts for quote in draft.quotes]
        seqs = await self._store.read(readings.chats_holding, dataset, server, quoted)
        chats = [await self._store.read(readings.whole_chat, seq) for seq in seqs]
        places = {turn.project: turn.session for chat in chats for turn in chat[:1]}
        known = {id: await self._known(settings, id, chat) for id, chat in places.items()}

        def check() -> list[Checked | Failed]:
            evidence = Evidence(list(map(Chat, chats)))
            clean = (d.cleaned(lambda text: scrub_text(text, settings.redactor)) for d in drafts)
            return [checked(draft, evidence, known, writer) for draft in clean]

        found = await anyio.to_thread.run_sync(check)
        return await self._store.write(commit, found, known, dataset, server, reading)

    async def _known(self, settings: Settings, project: str, chat: str) -> list[Lesson]:
        audience = Audience(settings.dataset, Project(project), settings.server, chat=chat)
        return await self._memory.lessons.listed(audience)

    def _wanted(self, settings: Settings, project: str, session: int) -> readings.Wanted:
        scope = settings.dataset, settings.server, project, session
        return readings.Wanted(*scope, self._run, time.time())


def checked(draft: Draft, evidence: Evidence, known: Known, writer: Writer) -> Checked | Failed:
    listed = known.get(evidence.project_of(draft), [])
    old = next((lesson for lesson in listed if lesson.id == draft.target), None)
    if old and draft.target == draft.confirms:
        draft = replace(draft, kind=old.kind, statement=old.statement)
    elif old and draft.target == draft.amends:
        draft = replace(draft, kind=draft.kind or old.kind)
    try:
        return evidence.check(draft, writer, old)
    except Failed as failure:
        return failure


def commit(
    db: Connection,
    found: Sequence[Checked | Failed],
    known: Known,
    dataset: str,
    server: str,
    reading: str,
) -> list[Result]:
    """Merged within the transaction, so that no other writer, mark or `forget` comes between."""
    if reading and not readings.finish(db, reading):
        return [Failed("its request has lapsed, or a turn of it has changed or gone")] * len(found)
    now, books = time.time(), {}
    for project, listed in known.items():
        written = lessons.reaching(db, dataset, project, server)
        books[project] = Book(written, [e for e in listed if is_derived(db, e, dataset)], now)

    def merged(each: Checked) -> Result:
        if readings.forgotten_among(db, dataset, [quote.turn for quote in each.draft.quotes]):
            return Failed("a turn that it quotes has been forgotten")
        book = books[each.project]
        try:
            result = book.merge(each)
        except Failed as failure:
            return failure
        if result.is_news:
            readings.announce(db, dataset, result.lesson.id)
        while book.versions:
            lessons.save(db, dataset, book.versions.pop(0))
        return result

    return [each if isinstance(each, Failed) else merged(each) for each in found]


def is_derived(db: Connection, lesson: Lesson, dataset: str) -> bool:
    is_gone = readings.forgotten_among(db, dataset, lesson.turns)
    return not (is_gone or lessons.history(db, lesson.id, dataset))
