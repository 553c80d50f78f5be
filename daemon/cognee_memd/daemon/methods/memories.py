"""`search`, `show`, `remember` and `forget`."""

import time
from dataclasses import dataclass
from typing import Annotated

import anyio
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from cognee_memd.base.errors import UserError
from cognee_memd.capture.recorder import Recorder
from cognee_memd.capture.scrub import MAX_TEXT_CHARS, scrub_name, scrub_text
from cognee_memd.cognee.remote import Remote, RemoteHit
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.methods.callers import Caller, Callers, session_named
from cognee_memd.daemon.methods.curator import Curator, unknown
from cognee_memd.daemon.methods.rules import Rules
from cognee_memd.domain.events import Saying, Step
from cognee_memd.domain.marks import Marks
from cognee_memd.domain.records import Origin
from cognee_memd.domain.turns import MemoryKind, Turn, make_id
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.standing import Standing
from cognee_memd.recall import standings
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.search.query import Hit
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import curate, index, notes, schema, sessions, statements, syncs, turns
from cognee_memd.store.database import Store
from cognee_memd.text.times import iso_time

MAX_RESULTS = 1_000
MAX_QUERY_CHARS = 8_000
WHOLE_TEXT_CHARS = 600  # a longer turn is shown by its best passage
SERVER_SEARCH_SECONDS = 10.0
FORGET_BATCH = 50
WIPE_ATTEMPTS, WIPE_PAUSE_SECONDS = 5, 0.3


class SearchParams(CallerParams, kw_only=True):
    query: str
    limit: Annotated[int, Meta(ge=1, le=MAX_RESULTS)] = 10


class Found(Struct):
    id: str
    session: str
    time: str
    project: str
    text: str
    score: float
    host: str = ""
    kind: MemoryKind = "chat"
    source: str = "local"
    taken_back: bool = False
    standing: Standing = Standing()  # these three are its episode's
    pinned: bool = False
    correction: str = ""


class ShowParams(CallerParams, kw_only=True):
    id: str


class Memory(Struct, kw_only=True):
    id: str
    session: str
    time: str
    project: str
    dataset: str
    host: str = ""
    kind: MemoryKind = "chat"
    branch: str = ""
    prompt: str = ""
    answer: str = ""
    steps: list[dict[str, object]] = []
    sayings: list[dict[str, object]] = []
    taken_back: bool = False
    pinned: bool = False
    replaced: bool = False
    correction: str = ""
    replaced_by: str = ""
    dispute: str = ""  # the user's words against it
    follows: str = ""  # the memory that it retold, if the marks are that one's
    source: str = "local"
    standing: Standing = Standing()


class RememberParams(CallerParams, kw_only=True):
    text: str
    replaces: str = ""  # the id of a memory that then no longer holds
    rule: bool = False


class Remembered(Struct, omit_defaults=True):
    id: str
    dataset: str
    rule: str = ""  # "in force", or "suggested" if the words are an agent's


class ForgetParams(CallerParams, kw_only=True):
    ids: Annotated[list[str], Meta(min_length=1)]


class Forgotten(Struct):
    forgotten: list[str]
    pending: list[str]  # what has yet to be deleted, in words
    wiped: bool = True  # False while the text is still in the database's files
    retold_in: list[str] = []  # the turns that repeat it, and are still there


class TurnsParams(CallerParams, kw_only=True):
    session: str


async def search(
    params: SearchParams, callers: Callers, store: Store, ranker: Ranker, remote: Remote
) -> list[Found]:
    return await search_within("", params, callers, store, ranker, remote)


async def search_within(
    project: str,
    params: SearchParams,
    callers: Callers,
    store: Store,
    ranker: Ranker,
    remote: Remote,
) -> list[Found]:
    """With no project named, the whole dataset. A server's memories are not told apart so."""
    caller = await callers.identify(params)
    settings = caller.settings
    query = scrub_text(params.query, settings.redactor, MAX_QUERY_CHARS)
    ranked, worth = await ranker.search(
        query, settings.dataset, caller.project.id, params.limit, project
    )
    hits = {hit.turn: hit for hit in ranked}
    judged = await standings.judged(store, list(hits), settings.server, caller.project)
    local = [
        found_locally(turn, hits[turn.seq], judged.get(turn.seq))
        for turn in await store.read(turns.load, list(hits), with_steps=False)
        if turn.is_visible_from(settings.server)
    ]
    if not settings.capture.readable:
        return local
    known = {found.id for found in local}
    served = await remote.recall(query, settings, SERVER_SEARCH_SECONDS)
    # The server's hits have passed a cut-off, so they go before our own doubtful ones.
    sure = sum(2 * hit.score >= ranked[0].score for hit in ranked) if worth > 0 else 0
    extra = [found_remotely(hit) for hit in served if hit.id not in known]
    return (local[:sure] + extra + local[sure:])[: params.limit]


def found_locally(turn: Turn, hit: Hit, episode: Episode | None) -> Found:
    correction = (episode or turn).correction
    if correction != turn.correction:  # another turn's is in force, and may overrule this one's
        text = replace(turn, correction=correction).text[: len(correction) + WHOLE_TEXT_CHARS]
    else:
        text = turn.text if len(turn.text) <= WHOLE_TEXT_CHARS and not turn.sayings else ""
    text = "\n".join(filter(None, (text or hit.excerpt(WHOLE_TEXT_CHARS), hit.text)))
    score = round(hit.score, 4)
    return Found(
        turn.id,
        turn.session,
        iso_time(turn.time),
        turn.project_name,
        text,
        score,
        turn.host,
        turn.kind,
        taken_back=turn.taken_back,
        standing=episode.standing if episode else Standing(),
        pinned=(episode or turn).pinned,
        correction=correction,
    )


def found_remotely(hit: RemoteHit) -> Found:
    when = iso_time(hit.time)
    return Found(hit.id, hit.session, when, hit.project, hit.text, hit.score, source="server")


async def show(params: ShowParams, callers: Callers, store: Store, remote: Remote) -> Memory:
    caller = await callers.identify(params)
    settings = caller.settings
    seq = await store.read(turns.find, params.id, settings.dataset)
    seq = seq or await store.read(statements.turn_stating, params.id, settings.dataset)
    for turn in await store.read(turns.load, [seq] if seq else []):
        memory = memory_of(turn, await store.read(curate.in_force, turn.seq))
        for episode in (await standings.judged(store, [turn.seq], "", caller.project)).values():
            memory.standing = episode.standing
        return memory
    if await store.read(turns.was_forgotten, params.id):
        raise UserError(f"memory {params.id!r} has been forgotten")
    for hit in await remote.find([params.id], settings) if settings.server else []:
        return Memory(
            id=hit.id,
            session=hit.session,
            time=iso_time(hit.time),
            project=hit.project,
            dataset=settings.dataset,
            answer=hit.text,
            source="server",
        )
    raise unknown([params.id])


def memory_of(turn: Turn, marks: Marks | None = None) -> Memory:
    marks = marks or turn.marks
    return Memory(
        id=turn.id,
        session=turn.session,
        time=iso_time(turn.time),
        project=turn.project_name,
        dataset=turn.dataset,
        host=turn.host,
        kind=turn.kind,
        branch=turn.branch,
        prompt=turn.prompt,
        answer=turn.answer,
        steps=[describe_step(step) for step in turn.steps],
        sayings=[describe_saying(saying) for saying in turn.sayings],
        taken_back=turn.taken_back,
        pinned=marks.pinned,
        replaced=marks.retired,
        correction=marks.correction,
        replaced_by=marks.replaced_by,
        dispute=marks.dispute,
        follows=marks.source,
    )


def describe_step(step: Step) -> dict[str, object]:
    fields = ("tool", "action", "input", "output", "ok", "refused", "files")
    return {name: getattr(step, name) for name in fields}


def describe_saying(saying: Saying) -> dict[str, object]:
    return asdict(saying) | {"label": saying.label}


async def remember(
    params: RememberParams, callers: Callers, remote: Remote, curator: Curator, book: Rules
) -> Remembered:
    return await save_note(params, await callers.identify(params), remote, curator, book)


async def save_note(
    params: RememberParams, caller: Caller, remote: Remote, curator: Curator, book: Rules
) -> Remembered:
    store, settings, now = curator.store, caller.settings, time.time()
    settings.require_readable_rules()
    if len(params.text) > MAX_TEXT_CHARS:
        raise UserError(f"the note is over {MAX_TEXT_CHARS:,} characters", "split it up")
    if not (text := scrub_text(params.text, settings.redactor).strip()):
        raise UserError("there is nothing to remember", "give the decision and its reason")
    project = replace(caller.project, branch=scrub_name(caller.project.branch, settings.redactor))
    origin = Origin(
        host=notes.HOST, dataset=settings.dataset, server=settings.server, project=project
    )
    old_rule = await book.named(params.replaces, params) if params.replaces else None
    is_memory = params.replaces and not (old_rule and not old_rule.is_note)
    old = await curator.turn_named(params.replaces, params) if is_memory else None
    id = make_id(notes.HOST, f"{now}{text}")
    rule = await book.saving(id, text, params) if params.rule or old_rule else None
    if rule and rule.state == "suggested" and params.replaces:
        raise UserError("an agent's rule is only a suggestion", "save it without replacing one")
    session = await store.write(notes.add, id, text, origin, now, rule)
    if old_rule:
        await book.retire(old_rule)
    if old:
        await curator.retire(old, id)
    remote.notice(session, settings)
    if settings.server:
        await store.write(syncs.queue, session, "manual", now)
    return Remembered(id, settings.dataset, rule.state if rule else "")


@dataclass
class Forgetter:
    """Takes turns out of every place that may hold them."""

    callers: Callers
    store: Store
    chats: Chats
    recorder: Recorder
    ranker: Ranker
    remote: Remote

    async def forget(self, params: ForgetParams) -> Forgotten:
        settings = (await self.callers.identify(params)).settings
        await self.recorder.drain()
        ids = list(dict.fromkeys(params.ids))
        local = {id: await self.store.read(turns.find, id, settings.dataset) for id in ids}
        absent = [id for id, seq in local.items() if seq is None]
        if absent and not settings.server:
            raise unknown(absent)
        seqs = [seq for seq in local.values() if seq is not None]
        if seqs:
            await anyio.to_thread.run_sync(schema.drop_backups, self.store.path)
        for start in range(0, len(seqs), FORGET_BATCH):
            await self.store.write(turns.forget, seqs[start : start + FORGET_BATCH], time.time())
        self.ranker.drop(seqs)
        self.chats.drop_undelivered()
        while not await self.store.write(index.purge):
            pass
        left = await self._wipe() if seqs else []
        try:
            return Forgotten(ids, left + await self.remote.forget(ids, settings), wiped=not left)
        except UserError as error:
            if not seqs:
                raise
            raise UserError(
                f"{error} ({len(seqs)} of the ids were found here, and forgotten)"
            ) from None

    async def _wipe(self) -> list[str]:
        """The old pages stay on disk until a checkpoint. Return what prevents one, in words."""
        for _ in range(WIPE_ATTEMPTS):
            if await self.store.checkpoint():
                return []
            await anyio.sleep(WIPE_PAUSE_SECONDS)  # hooks write meanwhile
        return [
            f"The text is still in the files of {self.store.path}, because another program is"
            " reading them. Close it: the daemon then wipes the text when it is idle, or stops."
        ]


async def forget(params: ForgetParams, forgetter: Forgetter, curator: Curator) -> Forgotten:
    copies = await curator.copies_of(params.ids, params)
    return replace(await forgetter.forget(params), retold_in=[turn.id for turn in copies])


async def retellings(params: ForgetParams, curator: Curator) -> list[Memory]:
    return [memory_of(turn) for turn in await curator.copies_of(params.ids, params)]


async def session_turns(params: TurnsParams, store: Store) -> list[str]:
    name = (await session_named(params.session, store)).name
    seqs = [
        seq
        for session in await store.read(sessions.named, name)
        for seq in await store.read(turns.in_session, session.seq)
    ]
    return [turn.id for turn in await store.read(turns.load, seqs, with_steps=False)]


READ_DERIVED = (search, show, remember, forget, retellings)
METHODS = {
    "search": search,
    "show": show,
    "remember": remember,
    "forget": forget,
    "retellings": retellings,
    "session.turns": session_turns,
}
