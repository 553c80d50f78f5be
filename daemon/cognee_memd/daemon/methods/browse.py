"""`browse.*`: what each page of the viewer shows. The shapes may change along with it."""

import re
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Generic, TypeVar

import anyio
import msgspec
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from cognee_memd.base.errors import UserError
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.methods import history, memories
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curator import Curator
from cognee_memd.daemon.methods.lessons import LessonJson, as_json
from cognee_memd.daemon.methods.memories import ShowParams
from cognee_memd.daemon.methods.search import Found, SearchParams, scope_asked, search_within
from cognee_memd.daemon.scheduler import Scheduler
from cognee_memd.daemon.status import SyncStatus, describe_sync
from cognee_memd.episodes.diffs import FileChanges, changes_by_file
from cognee_memd.episodes.episode import EpisodeJson
from cognee_memd.language.terms import terms
from cognee_memd.memory.pasted_paths import path_in
from cognee_memd.recall.quotations import with_quotations
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import browse, episodes, lessons, turns
from cognee_memd.store.browse import (
    ChangedFile,
    Preview,
    ProjectSummary,
    Scope,
    SessionPreview,
    SyncCount,
)
from cognee_memd.store.database import Store
from cognee_memd.store.handed import Block, latest, outside_turns, preview, quoting, received_by

T = TypeVar("T")

PAGE = 30
MAX_FILES = 100
MAX_USES = 5
MAX_LISTED_SYNCS = 6
SYNC_HISTORY_SECONDS = 15 * 24 * 3600
LAST_POSITION = 1 << 53
SERVER_ID = re.compile(r"[0-9a-f]{12}|cognee:\S+")
WORD = re.compile(r"\w+")
AROUND_AN_ID = " \t\n`'\"#[](),."


class PageParams(CallerParams, kw_only=True):
    project: str = ""
    offset: Annotated[int, Meta(ge=0, le=LAST_POSITION)] = 0


class TimelineParams(PageParams, kw_only=True):
    before: str = ""  # a page's `next`. Unlike an offset, it stays put as new work arrives.


class InjectionsParams(PageParams, kw_only=True):
    before: Annotated[int, Meta(ge=0, le=LAST_POSITION)] = LAST_POSITION


class SessionParams(PageParams, kw_only=True):
    session: str


class PathParams(PageParams, kw_only=True):
    path: str = ""


class Page(Struct, Generic[T]):
    items: list[T]
    next: int | str | None


class Scopes(Struct):
    dataset: str
    datasets: list[str]
    projects: list[ProjectSummary]
    usual_project: str | None  # the one to show when none is chosen


class SessionPage(Page[Preview]):
    total: int
    first: Preview | None
    injections: list[Block]  # those that came with no turn
    absence: browse.Absence | None = None  # why it has no turns


class TurnPage(Struct):
    episode: EpisodeJson
    turns: dict[str, Preview]  # the episode's, and the one that may have replaced it
    received: list[Block]
    uses: list[Block]
    files: list[FileChanges]
    lessons: list[LessonJson]  # that quote it


class FilesPage(Page[ChangedFile]):
    turns_read: int | None  # None if that was all of them


class FilePage(Page[EpisodeJson]):
    under_way: list[EpisodeJson]
    path: str  # as it is stored
    project: str  # its id, if the path or the request tells it


class Result(Struct):
    found: Found
    turn: Preview | None  # None for a server's memory
    by_id: bool = False
    words: list[str] = []  # those of its text that the query has too, in any form


class Syncs(Struct):
    finished: list[SyncCount]
    latest: list[SyncStatus]


async def scope_of(params: CallerParams, callers: Callers, project: str = "") -> Scope:
    settings = (await callers.identify(params)).settings
    return Scope(settings.dataset, settings.server, project)


async def scopes(params: CallerParams, callers: Callers, store: Store) -> Scopes:
    caller = await callers.identify(params)
    dataset = caller.settings.dataset
    names = sorted({dataset, *await store.read(browse.datasets)})
    projects = await store.read(browse.project_summaries, dataset)
    usual = await store.read(browse.usual, dataset, caller.project.id)
    return Scopes(dataset, names, projects, usual.id if usual else None)


async def timeline(params: TimelineParams, callers: Callers, store: Store) -> Page[SessionPreview]:
    scope = await scope_of(params, callers, params.project)
    found = await store.read(browse.timeline, scope, position(params.before), PAGE + 1)
    await add_standings((s.first for s in found if s.turns == 1), params, callers, store)
    last = found[PAGE - 1] if len(found) > PAGE else None
    return Page(found[:PAGE], f"{last.active!r}_{last.seq}" if last else None)


def position(before: str) -> tuple[float, int]:
    active, _, seq = before.partition("_")
    try:
        return (float(active), int(seq) % LAST_POSITION) if before else browse.NEWEST
    except ValueError:
        raise UserError("the address names no page", "start again from the newest") from None


async def add_standings(
    previews: Iterable[Preview], params: CallerParams, callers: Callers, store: Store
) -> None:
    """So that a list says of a turn what its own page, `search` and recall say."""
    caller, by_id = await callers.identify(params), {each.id: each for each in previews}
    seqs = await store.read(episodes.with_ids, caller.settings.dataset, list(by_id))
    for episode in await callers.memory.episodes(seqs, caller.audience):
        for id in by_id.keys() & {turn.id for turn in episode.turns}:
            by_id[id].standing = episode.standing


async def page_of(seqs: list[int], offset: int, store: Store) -> Page[Preview]:
    """`seqs` start at the offset, and run past the page if there is another."""
    found = await store.read(browse.previews, seqs[:PAGE])
    return Page(list(found.values()), offset + PAGE if len(seqs) > PAGE else None)


async def session(params: SessionParams, callers: Callers, store: Store) -> SessionPage:
    scope = await scope_of(params, callers)
    seqs = await store.read(browse.session_turns, scope, params.session)
    page = await page_of(seqs[params.offset :], params.offset, store)
    first = await store.read(preview, seqs[0] if seqs else None)
    blocks = await store.read(outside_turns, scope, params.session)
    blocks = await store.read(with_quotations, blocks)
    await add_standings(page.items, params, callers, store)
    absence = None if seqs else await store.read(browse.why_no_turns, scope, params.session)
    return SessionPage(page.items, page.next, len(seqs), first, blocks, absence)


async def session_ids(params: SessionParams, callers: Callers, store: Store) -> list[str]:
    """Unlike `session.turns`, only those in this dataset: what the session's page shows."""
    scope = await scope_of(params, callers)
    seqs = await store.read(browse.session_turns, scope, params.session)
    return [turn.id for turn in await store.read(turns.load, seqs, with_steps=False)]


async def turn(params: ShowParams, callers: Callers, curator: Curator, store: Store) -> TurnPage:
    chosen = await curator.turn_named(params.id, params)
    episode = await history.episode(params, callers, store)
    ids = [*episode.turns, episode.standing.by]
    received = await store.read(received_by, chosen.seq)
    steps = await store.read(turns.steps_of, chosen.seq)
    audience = await history.audience_in(chosen.project, params, callers)
    taught = (
        each for each in await callers.memory.lessons.listed(audience) if chosen.id in each.turns
    )
    return TurnPage(
        episode,
        await store.read(browse.previews_by_id, chosen.dataset, ids),
        await store.read(with_quotations, received),
        await store.read(quoting, chosen.seq, MAX_USES),
        await anyio.to_thread.run_sync(changes_by_file, steps),
        [as_json(each) for each in taught if each.state != "suggested"],
    )


async def search(
    params: SearchParams, callers: Callers, store: Store, ranker: Ranker, remote: Remote
) -> list[Result]:
    scope = await scope_of(params, callers, params.project)
    caller = await callers.identify(params)
    within = await scope_asked(scope.project, False, caller, store)
    found = await search_within(within, params, caller, callers.memory, ranker, remote)
    local = await store.read(browse.previews_by_id, scope.dataset, [f.id for f in found])
    results = [Result(each, local.get(each.id)) for each in found]
    await anyio.to_thread.run_sync(add_words, results, params.query)
    wanted = [r for r in results if not r.turn or scope.project in ("", r.turn.project_id)]
    if named := await result_named(params, callers, store, remote):
        wanted = [named, *(each for each in wanted if each.found.id != named.found.id)]
    return wanted[: params.limit]


def add_words(results: list[Result], query: str) -> None:
    asked = set(terms(query))
    for each in results:
        words = set(WORD.findall(f"{each.turn.prompt if each.turn else ''} {each.found.text}"))
        each.words = sorted(word for word in words if not asked.isdisjoint(terms(word)))


async def result_named(
    params: SearchParams, callers: Callers, store: Store, remote: Remote
) -> Result | None:
    """The memory whose id was typed, or the turn that a session's or a lesson's id leads to."""
    scope, id = await scope_of(params, callers), params.query.strip(AROUND_AN_ID)
    if SERVER_ID.fullmatch(id.lower()):
        id = id.lower()
    seqs = await store.read(episodes.with_ids, scope.dataset, [id])
    seqs = seqs or await store.read(browse.session_turns, scope, id)
    seq = seqs[0] if seqs else await store.read(lessons.turn_quoted, id, scope.dataset)
    local = await store.read(preview, seq)
    if not local and await store.read(turns.was_forgotten, id):
        raise UserError(f"memory {id!r} has been forgotten")
    if local or SERVER_ID.fullmatch(id):  # any other word is not worth a search of the server
        asked = msgspec.convert(asdict(params) | {"id": local.id if local else id}, ShowParams)
        with suppress(UserError):  # it may be the id of something else, such as a commit
            memory = await memories.show_turn(asked, callers, store, remote)
            text = memory.answer or memory.prompt
            found = msgspec.convert(asdict(memory) | {"text": text, "score": 1.0}, Found)
            stored = await store.read(browse.previews_by_id, memory.dataset, [memory.id])
            return Result(found, stored.get(memory.id), by_id=True)
    return None


async def marked(params: PageParams, callers: Callers, store: Store) -> Page[Preview]:
    scope = await scope_of(params, callers, params.project)
    seqs = await store.read(browse.marked, scope, params.offset, PAGE + 1)
    page = await page_of(seqs, params.offset, store)
    await add_standings(page.items, params, callers, store)
    return page


async def injections(params: InjectionsParams, callers: Callers, store: Store) -> Page[Block]:
    scope = await scope_of(params, callers, params.project)
    found = await store.read(latest, scope, params.before, PAGE + 1)
    blocks = await store.read(with_quotations, found[:PAGE])
    return Page(blocks, found[PAGE - 1].seq if len(found) > PAGE else None)


async def place_of(params: PathParams, callers: Callers, store: Store) -> tuple[Scope, str, bool]:
    """Where to look for a pasted path, the path as it would be stored, and whether that is sure."""
    scope = await scope_of(params, callers, params.project)
    path = path_in(params.path, params.env.get("HOME") or str(Path.home()))
    if path.startswith("/") and (place := await store.read(browse.placed, scope, path)):
        return replace(scope, project=place[0]), place[1], True
    return scope, path, False


async def files(params: PathParams, callers: Callers, store: Store) -> FilesPage:
    scope, path, is_placed = await place_of(params, callers, store)
    seqs, has_older = await store.read(browse.recent_turns, scope)
    page = params.offset, MAX_FILES + 1
    found = await store.read(browse.files_changed, seqs, path, not is_placed, *page)
    following = params.offset + MAX_FILES if len(found) > MAX_FILES else None
    return FilesPage(found[:MAX_FILES], following, len(seqs) if has_older else None)


async def file(params: PathParams, callers: Callers, store: Store) -> FilePage:
    """Only stored paths are looked at on the disk, never one of the page's choosing."""
    scope, end = await scope_of(params, callers, params.project), params.offset + PAGE
    path = params.path
    if not await store.read(browse.touching, scope, path, 1):  # a stored one may look pasted
        scope, path, _ = await place_of(params, callers, store)
    seqs = await store.read(browse.touching, scope, path, end + 1)
    audience, page = (await callers.identify(params)).audience, seqs[params.offset : end]
    history = [episode.as_json() for episode in await callers.memory.episodes(page, audience)]
    changing = [] if params.offset else await store.read(browse.changing, scope, path)
    begun = await callers.memory.episodes([seq for seq in changing if seq not in page], audience)
    under_way = [episode.as_json() for episode in begun]
    return FilePage(history, end if len(seqs) > end else None, under_way, path, scope.project)


async def syncs(
    params: CallerParams, callers: Callers, store: Store, scheduler: Scheduler
) -> Syncs:
    dataset, since = (await scope_of(params, callers)).dataset, time.time() - SYNC_HISTORY_SECONDS
    latest = await store.read(browse.latest_syncs, dataset, MAX_LISTED_SYNCS)
    running = frozenset(scheduler.running)
    finished = await store.read(browse.finished_syncs, dataset, since)
    return Syncs(finished, [describe_sync(sync, running) for sync in latest])


READ_DERIVED = (turn, search, files, file)
METHODS = {
    "browse.scopes": scopes,
    "browse.sessions": timeline,
    "browse.session": session,
    "browse.session_ids": session_ids,
    "browse.turn": turn,
    "browse.search": search,
    "browse.marked": marked,
    "browse.injections": injections,
    "browse.files": files,
    "browse.file": file,
    "browse.syncs": syncs,
}
