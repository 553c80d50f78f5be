"""Recall from a server, inside a deadline, as whole turns that are worth showing.

The server always returns its nearest passages. Their distances depend on its embedding model and
describe many turns at once, so each turn is judged here: by its words, then by the local model.
"""

import logging
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING

import anyio
from anyio.abc import TaskGroup
from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import Backoff
from cognee_memd.base.problems import Problems
from cognee_memd.base.project import Project
from cognee_memd.cognee.api import failures, records
from cognee_memd.cognee.api.failures import OUTAGES, ServerFailure
from cognee_memd.cognee.api.links import Link
from cognee_memd.cognee.api.records import DOCUMENT_ID, Library
from cognee_memd.cognee.api.replies import Chunk, Dataset
from cognee_memd.language.excerpts import best_passage
from cognee_memd.language.terms import terms
from cognee_memd.privacy.redact import Redactor
from cognee_memd.search import model
from cognee_memd.store import projects, servers
from cognee_memd.store.database import Store

if TYPE_CHECKING:
    from cognee_memd.cognee.api.client import Client

Embed = Callable[[list[str]], Awaitable[list[list[float]] | None]]

MAX_QUERY_CHARS = 2_000
MAX_JUDGED = 6  # the model takes some tens of milliseconds over each
JUDGED_CHARS = 400
MIN_LIKENESS = 0.56
# Without the model:
MIN_SHARE = 0.5
ENOUGH_TERMS = 8  # a long prompt says much besides what it is about


def subject_of(query: str) -> frozenset[str]:
    return frozenset(terms(query[:MAX_QUERY_CHARS]))


def overlap(subject: frozenset[str], text: str) -> float:
    return len(subject.intersection(terms(text))) / len(subject)


async def judge(query: str, texts: list[str], embed: Embed) -> list[float]:
    """Score each text, with 0 for one that is not worth showing."""
    subject = subject_of(query)

    def excerpts() -> tuple[list[float], list[str]]:
        shares = [overlap(subject, text) for text in texts]
        return shares, [best_passage(text, query, JUDGED_CHARS) for text in texts]

    shares, passages = await anyio.to_thread.run_sync(excerpts)
    asked = model.QUERY_PREFIX + query[:JUDGED_CHARS]
    prefixed = [model.PASSAGE_PREFIX + passage for passage in passages]
    vectors = await embed([asked, *prefixed]) if texts else None
    if vectors is None:
        size = len(subject)
        needed = min(size, max(2, MIN_SHARE * size), ENOUGH_TERMS) / size
        return [share if share >= needed else 0 for share in shares]
    cosines = [sum(a * b for a, b in zip(vectors[0], v, strict=True)) for v in vectors[1:]]
    scores = [
        model.likeness(cosine) + share / 3 for cosine, share in zip(cosines, shares, strict=True)
    ]
    return [score if score >= MIN_LIKENESS else 0 for score in scores]


log = logging.getLogger(__name__)

PASSAGES = 15
MAX_DOCUMENTS = 5
MAX_HIT_CHARS = 4_000
MAX_PASSAGE_CHARS = 1_000
FIND_SECONDS = 25
ORIGIN_SECONDS = 0.5  # for finding out whose the lessons are
LATE_SECONDS = 30  # for an answer that its prompt no longer waits for
MAX_UNDER_WAY = 8  # such questions, to one dataset
PROBE_QUERY = "memory"
FIRST_PROBE_SECONDS = 1
LAST_PROBE_SECONDS = 120
PROBE_FOR_SECONDS = 900  # after the last prompt

Admits = Callable[[Project], bool]


class RemoteHit(Struct):
    id: str
    text: str
    score: float
    session: str
    time: float
    project: str
    revised: int = 0
    repository: tuple[str, ...] = ()
    author: str = ""  # whose lesson it is; empty for a turn or a document

    @property
    def origin(self) -> Project:
        return Project(name=self.project, traits=self.repository)


@dataclass(eq=False)
class Answer:
    """What the server finds for a prompt, whenever that may be."""

    worth_waiting_until: float = 0.0
    hits: list[RemoteHit] = field(default_factory=list)
    ended: anyio.Event = field(default_factory=anyio.Event)

    @property
    def is_empty(self) -> bool:
        return self.ended.is_set() and not self.hits

    async def is_in_time(self) -> bool:
        with anyio.CancelScope(deadline=self.worth_waiting_until):
            await self.ended.wait()
        return self.ended.is_set()


@dataclass
class Pause:
    """The server has failed, or is overdue. Questions are held until it answers anything."""

    deadline: float  # that it missed
    wanted: float = 0.0
    probing: bool = False
    over: anyio.Event = field(default_factory=anyio.Event)


@dataclass
class Pace:
    """How the searches of one dataset have been going."""

    pause: Pause | None = None
    is_slow: bool = False  # its last answer was late, so no prompt waits for the next
    under_way: int = 0

    def answered(self, is_late: bool) -> None:
        if self.pause:
            self.pause.over.set()
        self.pause, self.is_slow = None, is_late


class Search:
    def __init__(self, store: Store, problems: Problems, library: Library, embed: Embed) -> None:
        self._store = store
        self._problems = problems
        self._library = library
        self._embed = embed
        self._paces: dict[tuple[Link, str], Pace] = {}
        self._warmed: set[tuple[Link, str]] = set()
        self.tasks: TaskGroup | None = None

    def pace(self, link: Link, dataset: str) -> Pace:
        return self._paces.setdefault((link, dataset), Pace())

    async def recall(
        self, link: Link, dataset: str, query: str, deadline: float, admits: Admits
    ) -> list[RemoteHit]:
        if not subject_of(query):
            return []
        pause = self.pace(link, dataset).pause
        # A search by hand can wait much longer than the prompt that gave up.
        may_try = pause is None or deadline > 2 * pause.deadline
        hits = await self._attempt(link, dataset, query, deadline, admits) if may_try else None
        if hits is None:
            self._pause(link, dataset, deadline)
        return hits or []

    def ask(self, link: Link, dataset: str, query: str, deadline: float, admits: Admits) -> Answer:
        pace, answer = self.pace(link, dataset), Answer()
        if pace.pause:
            self._pause(link, dataset, deadline)
        elif not pace.is_slow:
            answer.worth_waiting_until = anyio.current_time() + deadline

        async def pause_when_overdue() -> None:
            await anyio.sleep_until(answer.worth_waiting_until)
            self._pause(link, dataset, deadline)

        async def fetch() -> None:
            if pace.pause:
                with anyio.move_on_after(LATE_SECONDS) as held:
                    await pace.pause.over.wait()
                if held.cancelled_caught:
                    return
            began = anyio.current_time()
            hits = await self._attempt(link, dataset, query, LATE_SECONDS, admits)
            if hits is None:
                self._pause(link, dataset, deadline)
            else:
                pace.answered(is_late=anyio.current_time() - began > deadline)
                answer.hits = hits

        async def run() -> None:
            try:
                async with anyio.create_task_group() as watch:
                    if answer.worth_waiting_until:
                        watch.start_soon(pause_when_overdue)
                    await fetch()
                    watch.cancel_scope.cancel()
            finally:
                pace.under_way -= 1
                answer.ended.set()

        if self.tasks and subject_of(query) and pace.under_way < MAX_UNDER_WAY:
            pace.under_way += 1
            self.tasks.start_soon(run)
        else:
            answer.ended.set()
        return answer

    async def find(self, link: Link, name: str, ids: list[str]) -> list[RemoteHit]:
        with anyio.move_on_after(FIND_SECONDS):
            client = await link.connect()
            dataset = await link.dataset(client, name)
            if dataset is None:
                return []
            documents = await client.documents(dataset)
            hits = []
            for document in records.lessons_of(documents, set(ids)):
                text = await self._library.text(client, dataset, document.id)
                hits += [record_hit(record, 1) for record in records.records_in(text)]
            rest = set(ids) - {hit.id for hit in hits}
            for document, text in await self._library.holders(client, dataset, documents, rest):
                hits.append(RemoteHit(DOCUMENT_ID + document.id, text, 1, "", 0, ""))
                hits += [record_hit(r, 1 - r.is_step) for r in records.records_in(text)]
            return best_of_each([hit for hit in hits if hit.id in ids], len(ids))
        cause = f"{link.url} could not be searched for that id in {FIND_SECONDS} s"
        raise ServerFailure("not_responding", cause, "find it with `cognee-memd search` first")

    def warm_up(self, link: Link, name: str) -> None:
        """A server takes seconds over its first search of a dataset. No prompt should pay that."""
        if self.tasks and (link, name) not in self._warmed:
            self._warmed.add((link, name))
            self.tasks.start_soon(self._search_once, link, name)

    async def _search_once(self, link: Link, name: str) -> None:
        with suppress(UserError):
            client = await link.connect()
            if dataset := await link.dataset(client, name):
                await client.recall(dataset, PROBE_QUERY, 1)

    def _pause(self, link: Link, dataset: str, deadline: float) -> None:
        pace = self.pace(link, dataset)
        pause = pace.pause = pace.pause or Pause(deadline)
        pause.wanted = anyio.current_time()
        if self.tasks and not pause.probing:
            pause.probing = True
            self.tasks.start_soon(self._probe, link, dataset, pause)

    async def _probe(self, link: Link, dataset: str, pause: Pause) -> None:
        """Each try is more patient than the last, since the server may only be slow."""
        backoff, patience = Backoff(FIRST_PROBE_SECONDS, LAST_PROBE_SECONDS), pause.deadline
        try:
            while anyio.current_time() < pause.wanted + PROBE_FOR_SECONDS:
                await anyio.sleep(backoff.fail())
                if pause.over.is_set():
                    return
                began = anyio.current_time()
                found = await self._attempt(link, dataset, PROBE_QUERY, patience)
                if found is not None and not pause.over.is_set():
                    self.pace(link, dataset).answered(anyio.current_time() - began > pause.deadline)
                patience = min(2 * patience, LATE_SECONDS)
        finally:
            pause.probing = False

    async def _attempt(
        self, link: Link, name: str, query: str, deadline: float, admits: Admits = lambda _: True
    ) -> list[RemoteHit] | None:
        """None if the server failed, or was too slow."""
        try:
            with anyio.move_on_after(deadline):
                client = await link.connect(wait=False)
                dataset = await link.dataset(client, name)
                hits = await self._hits(client, dataset, name, query, admits) if dataset else []
                failures.clear(self._problems, "recall")
                return hits
        except ServerFailure as failure:
            if failure.kind not in OUTAGES:  # status finds those by itself
                failures.report(self._problems, link.url, "recall", failure)
        except Exception:
            log.exception("recall from %s failed", link.url)
        return None

    async def _hits(
        self, client: "Client", dataset: Dataset, name: str, query: str, admits: Admits
    ) -> list[RemoteHit]:
        chunks = await client.recall(dataset, query[:MAX_QUERY_CHARS], PASSAGES)
        erasing = set(
            map(records.first_name, await self._store.read(servers.sessions_being_erased))
        )
        hits: list[RemoteHit] = []
        lessons: list[tuple[str, RemoteHit]] = []
        chunks = [chunk for chunk in chunks if not is_all_others(chunk.text, admits)]
        for document, texts in (await anyio.to_thread.run_sync(promising, chunks, query)).items():
            if lesson := records.LESSON.match(texts[0]):
                if records.first_name(lesson[1]) not in erasing:
                    hit = document_hit(document, texts[0][lesson.end() :], query)
                    lessons.append((lesson[1], hit))
            elif all(found := [records.whole_records_in(text) for text in texts]):
                hits += await anyio.to_thread.run_sync(scored, list(chain(*found)), query)
            else:
                whole = await self._library.text(client, dataset, document)
                hits += await anyio.to_thread.run_sync(hits_in, document, whole, texts, query)
        hits = [hit for hit in hits if admits(hit.origin)]
        with anyio.move_on_after(ORIGIN_SECONDS):
            for session, hit in lessons:
                if admits(hit.origin) or admits(await self._origin(client, dataset, session)):
                    hits.append(hit)
        known = await self._store.read(servers.known_here, name, [hit.id for hit in hits])
        news = [hit for hit in hits if hit.score and hit.id not in known]
        best = await anyio.to_thread.run_sync(best_of_each, news, MAX_JUDGED)
        scores = await judge(query, [hit.text for hit in best], self._embed)
        scores = with_successors(best, scores)
        judged = [replace(h, score=round(s, 4)) for h, s in zip(best, scores, strict=True) if s]
        return sorted(judged, key=lambda hit: -hit.score)

    async def _origin(self, client: "Client", dataset: Dataset, session: str) -> Project:
        own = await self._store.read(projects.of_delivery, records.first_name(session))
        return own or await self._library.origin_of(client, dataset, session)


def is_all_others(passage: str, admits: Admits) -> bool:
    """Such a passage must not take the place of one that may be shown."""
    found = records.read_records(passage)
    return bool(found) and not any(admits(record.origin) for record in found)


def with_successors(hits: list[RemoteHit], scores: list[float]) -> list[float]:
    """What replaced a memory counts as much as that memory, whatever its own words are."""
    lent = lent_to_successors([hit.text for hit in hits], scores)
    return [max(score, lent.get(hit.id, 0)) for hit, score in zip(hits, scores, strict=True)]


def lent_to_successors(texts: list[str], scores: list[float]) -> dict[str, float]:
    """By the id of each turn that a text names as replacing it, that text's score."""
    scored = zip(texts, scores, strict=True)
    return {id: score for text, score in scored if score for id in records.SUCCESSOR.findall(text)}


def promising(chunks: list[Chunk], query: str) -> dict[str, list[str]]:
    """The passages of the documents that are worth fetching."""
    subject = subject_of(query)
    own = [overlap(subject, chunk.text) for chunk in chunks]
    # What replaced a memory must not be crowded out by that memory's earlier copies.
    by_id = lent_to_successors([chunk.text for chunk in chunks], own)
    lent = {f"{records.OPENING}turn={id} ": score for id, score in by_id.items()}
    shares = [
        (max([score, *(lent[start] for start in lent if start in chunk.text)]), chunk)
        for score, chunk in zip(own, chunks, strict=True)
    ]
    passages: dict[str, list[str]] = {}
    for score, chunk in sorted(shares, key=lambda pair: -pair[0]):
        # A notice, such as "memory is still warming up", comes as a passage with no source.
        document = chunk.metadata and chunk.metadata.data_id
        if score and document and (document in passages or len(passages) < MAX_DOCUMENTS):
            passages.setdefault(document, []).append(chunk.text)
    return passages


def hits_in(document: str, whole: str, passages: list[str], query: str) -> list[RemoteHit]:
    """The server cuts passages anywhere, so each is widened to the turns that it touches."""
    found = records.records_in(whole)
    if not found:
        return [document_hit(document, passages[0], query)]
    spans = [(start, start + len(text)) for text in passages if (start := whole.find(text)) >= 0]
    touched = [r for r in found if any(start < r.end and r.start < end for start, end in spans)]
    return scored(touched or found, query)


def scored(found: list[records.Record], query: str) -> list[RemoteHit]:
    """A tool call says less about why than the turn's own words do."""
    subject = subject_of(query)
    return [record_hit(r, overlap(subject, r.text) / (2 if r.is_step else 1)) for r in found]


def record_hit(record: records.Record, score: float) -> RemoteHit:
    where = record.session, record.time, record.project
    more = record.revised, record.repository, record.author
    return RemoteHit(record.id, record.text, score, *where, *more)


def document_hit(document: str, text: str, query: str) -> RemoteHit:
    passage = best_passage(text, query, MAX_PASSAGE_CHARS)
    return RemoteHit(
        DOCUMENT_ID + document, passage, overlap(subject_of(query), passage), "", 0, ""
    )


def best_of_each(hits: list[RemoteHit], limit: int) -> list[RemoteHit]:
    best: dict[str, RemoteHit] = {}
    # A turn is sent again with a further answer, which makes it longer, or with other marks.
    for hit in sorted(hits, key=lambda hit: (-hit.score, -hit.time, -len(hit.text))):
        if hit.revised > (first := best.setdefault(hit.id, hit)).revised:
            best[hit.id] = replace(hit, score=first.score)
    return [cleaned(hit) for hit in list(best.values())[:limit]]


def cleaned(hit: RemoteHit) -> RemoteHit:
    """Other programs write to the dataset too, with their own idea of what is secret or safe."""
    text = Redactor().clean(hit.text, MAX_HIT_CHARS)
    id, session, project, author = (
        records.one_line(Redactor().clean(name, MAX_HIT_CHARS))
        for name in (hit.id, hit.session, hit.project, hit.author)
    )
    return RemoteHit(id, text, hit.score, session, hit.time, project, author=author)
