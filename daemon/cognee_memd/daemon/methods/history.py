"""`decisions`, `timeline`, `work`, `why` and `episode`: what happened in a project."""

import math
import time
from collections.abc import Callable
from typing import Annotated, Literal

import anyio
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from cognee_memd.base.display import iso_time
from cognee_memd.base.errors import UserError
from cognee_memd.base.git_gaps import gaps_in
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.periods import start_of
from cognee_memd.base.project import Project
from cognee_memd.capture.scrub import scrub_name
from cognee_memd.daemon.methods.callers import Caller, Callers
from cognee_memd.daemon.methods.curator import unknown
from cognee_memd.daemon.methods.lesson_marks import LessonMarks
from cognee_memd.daemon.methods.lessons import as_episode, beside_written
from cognee_memd.daemon.methods.memories import ShowParams
from cognee_memd.daemon.methods.search import being_answered, scope_asked
from cognee_memd.domain.lessons import CHOICE
from cognee_memd.episodes.episode import Episode, EpisodeJson
from cognee_memd.episodes.work import Work
from cognee_memd.language.requests import understand
from cognee_memd.memory import authors
from cognee_memd.memory.audience import Audience, Scope, unknown_project
from cognee_memd.memory.episodes import Memory, deciding_turns, distinct, is_listed, stands
from cognee_memd.memory.places import COMMIT_ID_CHARS, behind, locate
from cognee_memd.memory.work import on_branch
from cognee_memd.recall import at_prompt
from cognee_memd.recall.entries import MAX_CHARS
from cognee_memd.recall.picking import rooms
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.search.query import Hits
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import browse, episodes, turns
from cognee_memd.store.commits import after_the_rest
from cognee_memd.store.database import Store

MAX_LISTED = 1_000
MAX_TURNS_READ = 5_000


class ListParams(CallerParams, kw_only=True):
    project: str = ""  # its id; the caller's own if empty
    limit: Annotated[int, Meta(ge=1, le=MAX_LISTED)] = 20


class DecisionsParams(ListParams, kw_only=True):
    all: bool = False  # also those that no longer stand


async def list_decisions(
    params: DecisionsParams, callers: Callers, store: Store, memory: Memory
) -> list[EpisodeJson]:
    audience = await audience_in(params.project, params, callers)
    seqs = await store.read(deciding_turns, audience, MAX_TURNS_READ, params.limit)
    found = await listed(seqs, is_listed if params.all else stands, params.limit, audience, memory)
    own, written = await beside_written(found, audience, memory)
    both = [replace(episode.as_json(), id=id) for episode, id in own]
    both += [each for _, each in written if params.all or each.standing.holds]
    return sorted(both, key=lambda each: each.time, reverse=True)[: params.limit]


class TimelineParams(ListParams, kw_only=True):
    since: str = ""  # see base/periods.py


async def timeline(
    params: TimelineParams, callers: Callers, store: Store, memory: Memory
) -> list[EpisodeJson]:
    audience = await audience_in(params.project, params, callers)
    scope = audience.dataset, audience.project.id
    since = start_of(params.since, time.time()) if params.since else -math.inf
    seqs = await store.read(episodes.latest_in_project, *scope, since, MAX_TURNS_READ)
    return [each.as_json() for each in await listed(seqs, is_event, params.limit, audience, memory)]


async def audience_in(project: str, params: CallerParams, callers: Callers) -> Audience:
    """Another project's code is read in the working tree where its chats were."""
    audience = (await callers.identify(params)).audience
    if project in ("", audience.project.id):
        return audience
    stored = await callers.store.read(browse.find, audience.dataset, project)
    return replace(audience, project=stored or Project(project))


def is_event(episode: Episode) -> bool:
    """Questions and chatter are not part of a project's history."""
    return bool(episode.files or episode.fixes or episode.decision or episode.first.kind != "chat")


async def listed(
    seqs: list[int],
    shows: Callable[[Episode], bool],
    limit: int,
    audience: Audience,
    memory: Memory,
) -> list[Episode]:
    found: dict[int, Episode] = {}
    for start in range(0, len(seqs), episodes.PAGE):
        page = seqs[start : start + episodes.PAGE]
        found |= {each.key: each for each in await memory.episodes(page, audience) if shows(each)}
        if len(found) >= limit:
            break
    return sorted(found.values(), key=lambda episode: -episode.first.time)[:limit]


class WorkParams(CallerParams, kw_only=True):
    project: str = ""  # its id; by default, the caller's
    branch: str = ""  # by default, any


async def work(params: WorkParams, callers: Callers, store: Store) -> list[Work]:
    audience = await audience_in(params.project, params, callers)
    return [
        each for each in await store.read(on_branch, audience, params.branch) if each.unfinished
    ]


MAX_EPISODES = 100
WEAK_MATCHES = 3


class WhyParams(CallerParams, kw_only=True):
    target: str
    limit: Annotated[int, Meta(ge=1, le=MAX_EPISODES)] = 5
    project: str = ""  # a name, an id or *


class Explanation(EpisodeJson, kw_only=True):
    match: str  # how it bears on the target
    passage: str = ""  # the part that answers a question


class Blamed(Struct):
    id: str
    time: str
    author: str
    subject: str


class Why(Struct):
    target: str
    kind: Literal["file", "line", "question"]
    commit: Blamed | None
    episodes: list[Explanation]
    notes: list[str]  # why git could not tell all, and the fix


async def why(params: WhyParams, callers: Callers, store: Store, ranker: Ranker) -> Why:
    caller = await callers.identify(params)
    settings, target = caller.settings, params.target.strip()
    if not target:
        raise UserError("there is nothing to explain", "give PATH, PATH:LINE or a question")
    within = await scope_asked(params.project, params.as_chat, caller, store)
    if within.names:
        raise unknown_project(params.project)
    cwd, project = params.cwd.replace("\0", ""), caller.project
    if within.known and (named := within.known[0]).id != project.id and named.root:
        cwd, project = named.root, named  # a path is read as that project's
    place = await anyio.to_thread.run_sync(locate, target, cwd, project)
    gaps = await on_disk(gaps_in, (place.project if place else project).root)
    notes = [str(gap) for gap in gaps]
    asking = await being_answered(params, caller, store)
    found: list[tuple[Episode, str]] = []
    if place:
        if place.project != project:
            place.project = await callers.projects.identify(place.project)
        place.former_names = await authors.former_names(
            store, settings.dataset, place.project, place.path
        )
        matches = await store.read(behind, place, settings.dataset)
        there = replace(caller.audience, project=place.project)
        seqs = await store.read(after_the_rest, [seq for seq in matches if seq not in asking])
        judged = await callers.memory.by_turn(seqs[: 3 * params.limit], there)
        first = {episode.key: matches[seq] for seq, episode in reversed(judged.items())}
        found = [(episode, first[episode.key]) for episode in distinct(judged)][: params.limit]
    if place is None or not (found or place.exists):
        question = caller.query(target)
        answers = await answer(caller, within, question, asking, callers.memory, ranker)
        return Why(question, "question", None, answers[: params.limit], notes)

    explained = [Explanation(**asdict(each.as_json()), match=match) for each, match in found]
    if place.line is None:
        return Why(place.path, "file", None, explained, notes)
    commit = None
    if blamed := place.blamed:
        said = (scrub_name(text, settings.redactor) for text in (blamed.author, blamed.subject))
        commit = Blamed(blamed.id[:COMMIT_ID_CHARS], iso_time(blamed.time), *said)
    return Why(f"{place.path}:{place.line}", "line", commit, explained, notes)


async def answer(
    caller: Caller,
    within: Scope,
    question: str,
    asking: dict[int, int],
    memory: Memory,
    ranker: Ranker,
) -> list[Explanation]:
    """Someone asked, so the nearest turns are better than silence, if they are labelled."""
    settings, project = caller.settings, caller.project
    request = understand(question)._replace(past=math.inf)
    await ranker.await_model()
    shelves = await ranker.shelves(request, settings.dataset, project.id, None, within.ids)
    found = (hit.turn for hits, _ in shelves.values() for hit in hits)
    if chat := next((asking[seq] for seq in found if seq in asking), None):
        # The asking prompt would make any match look sure, so the other chats say how sure.
        apart = await ranker.shelves(request, settings.dataset, project.id, chat, within.ids)
        shelves = {
            name: Hits([hit for hit in hits if hit.turn not in asking], apart[name].worth)
            for name, (hits, _) in shelves.items()
        }
    match = "matches the question"
    if not rooms(request, shelves):
        match = "weak match"
        shelves = {
            name: Hits(hits[:WEAK_MATCHES], 0.0) for name, (hits, _) in shelves.items() if hits
        }
    recalled, _ = await at_prompt.select(memory, caller.audience, request, shelves)
    return [
        Explanation(
            **asdict(item.episode.as_json()),
            match=item.label or match,
            passage=" … ".join(hit.excerpt(MAX_CHARS) for hit in item.hits),
        )
        for item in recalled
        if item.episode
    ]


async def episode(params: ShowParams, callers: Callers, store: Store) -> EpisodeJson:
    caller = await callers.identify(params)
    named = await LessonMarks(callers, store, callers.chats).written(params.id, params)
    if named and not params.id.endswith(CHOICE):
        return as_episode(named.lesson, named.turn)
    id = named.turn.id if named else params.id
    seq = await store.read(turns.find, id, caller.settings.dataset)
    for found in await callers.memory.episodes([seq] if seq else [], caller.by_id):
        return found.as_json()
    raise unknown([params.id])


READ_DERIVED = (
    list_decisions,
    timeline,
    work,
    why,
    episode,
)


METHODS = {
    "decisions": list_decisions,
    "timeline": timeline,
    "work": work,
    "why": why,
    "episode": episode,
}
