"""`search` and `lessons.search`."""

import math
from pathlib import PurePosixPath
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from cognee_memd.base.display import iso_time
from cognee_memd.base.globs import covers
from cognee_memd.cognee.remote import Remote, RemoteHit
from cognee_memd.daemon.methods.callers import Caller, Callers
from cognee_memd.daemon.methods.lessons import LessonJson, as_json
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.marks import Standing
from cognee_memd.domain.turns import MemoryKind, Turn
from cognee_memd.episodes.episode import Episode
from cognee_memd.language.demands import subject
from cognee_memd.language.requests import understand
from cognee_memd.memory import audience
from cognee_memd.memory.episodes import Memory
from cognee_memd.recall.at_prompt import bar_for, bearing_on
from cognee_memd.recall.lessons import is_an_order
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.search.query import Hit
from cognee_memd.search.ranking import Ranker
from cognee_memd.settings.launches import shares_projects
from cognee_memd.store import rules, turns
from cognee_memd.store.database import Store

MAX_RESULTS = 1_000
MAX_LESSONS = 3
WHOLE_TEXT_CHARS = 600  # a longer turn is shown by its best passage
SERVER_SEARCH_SECONDS = 10.0


class SearchParams(CallerParams, kw_only=True):
    query: str
    limit: Annotated[int, Meta(ge=1, le=MAX_RESULTS)] = 10
    project: str = ""  # a name, an id or *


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
    corrected_by_agent: bool = False


async def search(
    params: SearchParams, callers: Callers, store: Store, ranker: Ranker, remote: Remote
) -> list[Found]:
    caller = await callers.identify(params)
    within = await scope_asked(params.project, params.as_chat, caller, store)
    found = await search_within(within, params, caller, callers.memory, ranker, remote)
    if within.names and not found:
        raise audience.unknown_project(params.project)
    return found


async def scope_asked(project: str, as_chat: bool, caller: Caller, store: Store) -> audience.Scope:
    """With no project named, a command means the whole dataset, and an agent's tool this one."""
    if not project and (not as_chat or shares_projects(caller.settings)):
        return audience.Scope()
    # A host may start its MCP servers in another folder than the chat's.
    began_in = caller.session.project if as_chat and caller.session else ""
    return await store.read(audience.of_argument, caller.project, began_in, project)


async def being_answered(params: CallerParams, caller: Caller, store: Store) -> dict[int, int]:
    """The turn in which an agent's tool asks, and its session: a match that tells nothing."""
    if not params.as_chat:
        return {}
    if caller.session:
        found = await store.read(rules.under_way, caller.session.seq)
    else:  # it may be any that is open
        rows = await store.read(rules.open_turns, caller.audience.place)
        found = await store.read(turns.load_bare, [seq for seq, *_ in rows])
    return {turn.seq: turn.session_seq for turn in found}


async def search_within(
    within: audience.Scope,
    params: SearchParams,
    caller: Caller,
    memory: Memory,
    ranker: Ranker,
    remote: Remote,
) -> list[Found]:
    settings = caller.settings
    query = caller.query(params.query)
    asking = await being_answered(params, caller, memory.store)
    limit = wanted = params.limit + len(asking)
    while True:
        ranked, worth = await ranker.search(
            query, settings.dataset, caller.project.id, limit, within.ids
        )
        ranked = [hit for hit in ranked if hit.turn not in asking]
        hits = {hit.turn: hit for hit in ranked}
        judged = await memory.by_turn(list(hits), caller.audience)
        # What the user has retired comes last, and takes no other's place.
        retired = [seq for seq, episode in judged.items() if episode.marks.retired]
        if limit > wanted or not retired:
            break
        limit += len(retired)
    seqs = sorted(judged, key=retired.__contains__)[: params.limit]
    loaded = await memory.store.read(turns.load, seqs, with_steps=False)
    local = [found_locally(turn, hits[turn.seq], judged[turn.seq]) for turn in loaded]
    if not settings.capture.readable:
        return local
    known = {found.id for found in local}
    served = await remote.recall(query, settings, SERVER_SEARCH_SECONDS, within.admits)
    # The server's hits have passed a cut-off, so they go before our own doubtful ones.
    sure = sum(2 * hit.score >= ranked[0].score for hit in ranked if hit.turn not in retired) * (
        worth > 0
    )
    extra = [found_remotely(hit) for hit in served if hit.id not in known]
    return (local[:sure] + extra + local[sure:])[: params.limit]


def found_locally(turn: Turn, hit: Hit, episode: Episode) -> Found:
    correction = episode.marks.correction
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
        standing=episode.standing,
        pinned=episode.marks.pinned,
        correction=correction,
        corrected_by_agent=episode.marks.corrected_by_agent,
    )


def found_remotely(hit: RemoteHit) -> Found:
    when = iso_time(hit.time)
    return Found(hit.id, hit.session, when, hit.project, hit.text, hit.score, source="server")


class LessonsParams(CallerParams, kw_only=True):
    query: str = ""
    path: str = ""  # instead of a query: a file, from the project's root
    project: str = ""  # a name or an id; the caller's if empty or *


async def search_lessons(
    params: LessonsParams, callers: Callers, store: Store, ranker: Ranker
) -> list[LessonJson]:
    caller = await callers.identify(params)
    within = await scope_asked(params.project, params.as_chat, caller, store)
    if within.names:  # only a server knows it, and lessons are local
        return []
    project = within.known[0] if within.known else caller.project
    chat = caller.session.name if caller.session else ""
    held = await callers.memory.lessons.in_force(
        replace(caller.audience, project=project, chat=chat)
    )
    if params.path:
        found = sorted(
            (each for each in held if is_about(each, PurePosixPath(params.path))),
            key=lambda each: (params.path not in each.files, len(each.files), -each.time),
        )
    else:
        found = await answering(caller.query(params.query), held, caller.settings.dataset, ranker)
    return [as_json(each) for each in found[:MAX_LESSONS]]


def is_about(lesson: Lesson, path: PurePosixPath) -> bool:
    """Whether it names the file, a folder above it, or a pattern for it."""
    return covers(lesson.files, str(path))


async def answering(query: str, held: list[Lesson], dataset: str, ranker: Ranker) -> list[Lesson]:
    """Those that a question about the past would be handed at a prompt, best first."""
    request = understand(query)._replace(past=math.inf)
    orders = [each for each in held if is_an_order(each) and not each.when]
    others = [each for each in held if each not in orders and each.writer != "code"]
    await ranker.await_model()
    scores = await ranker.lessons(query, dataset, others)
    margins = {
        each.id: score - bar_for(each, request) for each, score in zip(others, scores, strict=True)
    }
    best = sorted((each for each in others if margins[each.id] >= 0), key=lambda e: -margins[e.id])
    near = bearing_on(subject(query), orders)
    return near[:1] + best + near[1:]


READ_DERIVED = (search, search_lessons)
METHODS = {"search": search, "lessons.search": search_lessons}
