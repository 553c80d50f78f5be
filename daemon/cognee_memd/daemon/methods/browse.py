"""`browse.*`: what each page of the viewer shows. The shapes may change along with it."""

import time
from typing import Annotated, Generic, TypeVar

from msgspec import Meta, Struct
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.methods import memories, why
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curator import Curator
from cognee_memd.daemon.methods.memories import Found, SearchParams, ShowParams
from cognee_memd.daemon.scheduler import Scheduler
from cognee_memd.daemon.status import SyncStatus, describe_sync
from cognee_memd.episodes.episode import EpisodeJson
from cognee_memd.recall import loading, standings
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import browse, browse_injections, turns
from cognee_memd.store.browse import ChangedFile, Preview, Project, Scope, SessionPreview, SyncCount
from cognee_memd.store.browse_injections import Block
from cognee_memd.store.database import Store

T = TypeVar("T")

PAGE = 30
MAX_FILES = 100
MAX_USES = 5
MAX_LISTED_SYNCS = 6
SYNC_HISTORY_SECONDS = 15 * 24 * 3600
SEARCHED_FOR_A_PROJECT = 300  # the ranking covers the dataset, and other projects are then dropped
LAST_POSITION = 1 << 53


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


class ProjectSearchParams(SearchParams, kw_only=True):
    project: str = ""


class Page(Struct, Generic[T]):
    items: list[T]
    next: int | str | None


class Scopes(Struct):
    dataset: str
    datasets: list[str]
    projects: list[Project]


class SessionPage(Page[Preview]):
    total: int
    first: Preview | None
    injections: list[Block]  # those that came with no turn


class TurnPage(Struct):
    episode: EpisodeJson
    turns: dict[str, Preview]  # the episode's, and the one that may have replaced it
    received: list[Block]
    uses: list[Block]


class Result(Struct):
    found: Found
    turn: Preview | None  # None for a server's memory


class Syncs(Struct):
    finished: list[SyncCount]
    latest: list[SyncStatus]


async def scope_of(params: CallerParams, callers: Callers, project: str = "") -> Scope:
    settings = (await callers.identify(params)).settings
    return Scope(settings.dataset, settings.server, project)


async def scopes(params: CallerParams, callers: Callers, store: Store) -> Scopes:
    dataset = (await scope_of(params, callers)).dataset
    names = sorted({dataset, *await store.read(browse.datasets)})
    return Scopes(dataset, names, await store.read(browse.projects, dataset))


async def timeline(params: TimelineParams, callers: Callers, store: Store) -> Page[SessionPreview]:
    scope = await scope_of(params, callers, params.project)
    found = await store.read(browse.timeline, scope, position(params.before), PAGE + 1)
    last = found[PAGE - 1] if len(found) > PAGE else None
    return Page(found[:PAGE], f"{last.active!r}_{last.seq}" if last else None)


def position(before: str) -> tuple[float, int]:
    active, _, seq = before.partition("_")
    try:
        return (float(active), int(seq) % LAST_POSITION) if before else browse.NEWEST
    except ValueError:
        raise UserError("the address names no page", "start again from the newest") from None


async def page_of(seqs: list[int], offset: int, store: Store) -> Page[Preview]:
    """`seqs` start at the offset, and run past the page if there is another."""
    found = await store.read(browse.previews, seqs[:PAGE])
    return Page(list(found.values()), offset + PAGE if len(seqs) > PAGE else None)


async def session(params: SessionParams, callers: Callers, store: Store) -> SessionPage:
    scope = await scope_of(params, callers)
    seqs = await store.read(browse.session_turns, scope, params.session)
    page = await page_of(seqs[params.offset :], params.offset, store)
    first = await store.read(browse_injections.preview, seqs[0] if seqs else None)
    blocks = await store.read(browse_injections.outside_turns, scope, params.session, PAGE)
    return SessionPage(page.items, page.next, len(seqs), first, blocks)


async def session_ids(params: SessionParams, callers: Callers, store: Store) -> list[str]:
    """Unlike `session.turns`, only those in this dataset: what the session's page shows."""
    scope = await scope_of(params, callers)
    seqs = await store.read(browse.session_turns, scope, params.session)
    return [turn.id for turn in await store.read(turns.load, seqs, with_steps=False)]


async def turn(params: ShowParams, callers: Callers, curator: Curator, store: Store) -> TurnPage:
    chosen = await curator.turn_named(params.id, params)
    episode = await why.episode(params, callers, store)
    ids = [*episode.turns, episode.standing.by]
    return TurnPage(
        episode,
        await store.read(browse.previews_by_id, chosen.dataset, ids),
        await store.read(browse_injections.received_by, chosen.seq, PAGE),
        await store.read(browse_injections.quoting, chosen.seq, MAX_USES),
    )


async def search(
    params: ProjectSearchParams, callers: Callers, store: Store, ranker: Ranker, remote: Remote
) -> list[Result]:
    scope = await scope_of(params, callers, params.project)
    limit = SEARCHED_FOR_A_PROJECT if scope.project else params.limit
    found = await memories.search(replace(params, limit=limit), callers, store, ranker, remote)
    local = await store.read(browse.previews_by_id, scope.dataset, [f.id for f in found])
    results = [Result(each, local.get(each.id)) for each in found]
    wanted = [r for r in results if not r.turn or scope.project in ("", r.turn.project_id)]
    return wanted[: params.limit]


async def marked(params: PageParams, callers: Callers, store: Store) -> Page[Preview]:
    scope = await scope_of(params, callers, params.project)
    seqs = await store.read(browse.marked, scope, params.offset, PAGE + 1)
    return await page_of(seqs, params.offset, store)


async def injections(params: InjectionsParams, callers: Callers, store: Store) -> Page[Block]:
    scope = await scope_of(params, callers, params.project)
    found = await store.read(browse_injections.latest, scope, params.before, PAGE + 1)
    return Page(found[:PAGE], found[PAGE - 1].seq if len(found) > PAGE else None)


async def files(params: PathParams, callers: Callers, store: Store) -> list[ChangedFile]:
    scope = await scope_of(params, callers, params.project)
    return await store.read(browse.recent_files, scope, params.path, MAX_FILES)


async def file(params: PathParams, callers: Callers, store: Store) -> Page[EpisodeJson]:
    """Only stored paths are looked at on the disk, never one of the page's choosing."""
    scope, end = await scope_of(params, callers, params.project), params.offset + PAGE
    seqs = await store.read(browse.touching, scope, params.path, end + 1)
    here = (await callers.identify(params)).project
    found = await standings.judged(store, seqs[params.offset : end], scope.server, here)
    history = [episode.as_json() for episode in loading.distinct(found)]
    return Page(history, end if len(seqs) > end else None)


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
