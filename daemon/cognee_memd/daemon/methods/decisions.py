"""`decisions` and `timeline`: a project's page."""

from collections.abc import Callable
from typing import Annotated

from msgspec import Meta

from cognee_memd.daemon.methods.callers import Caller, Callers
from cognee_memd.episodes.episode import Episode, EpisodeJson
from cognee_memd.recall import decisions, standings
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import episodes
from cognee_memd.store.database import Store

MAX_LISTED = 1_000
MAX_TURNS_READ = 5_000


class ListParams(CallerParams, kw_only=True):
    project: str = ""  # its id; the caller's own if empty
    limit: Annotated[int, Meta(ge=1, le=MAX_LISTED)] = 20


class DecisionsParams(ListParams, kw_only=True):
    all: bool = False  # also those that no longer stand


async def list_decisions(
    params: DecisionsParams, callers: Callers, store: Store
) -> list[EpisodeJson]:
    caller = await callers.identify(params)
    scope = caller.settings.dataset, params.project or caller.project.id
    seqs = await store.read(decisions.candidates, *scope, MAX_TURNS_READ, params.limit)
    shows = decisions.is_listed if params.all else decisions.stands
    return await listed(seqs, shows, params.limit, caller, store)


async def timeline(params: ListParams, callers: Callers, store: Store) -> list[EpisodeJson]:
    caller = await callers.identify(params)
    scope = caller.settings.dataset, params.project or caller.project.id
    seqs = await store.read(episodes.latest_in_project, *scope, MAX_TURNS_READ)
    return await listed(seqs, is_event, params.limit, caller, store)


def is_event(episode: Episode) -> bool:
    """Questions and chatter are not part of a project's history."""
    return bool(episode.files or episode.fixes or episode.decision or episode.first.kind != "chat")


async def listed(
    seqs: list[int], shows: Callable[[Episode], bool], limit: int, caller: Caller, store: Store
) -> list[EpisodeJson]:
    found: dict[int, Episode] = {}
    for start in range(0, len(seqs), episodes.PAGE):
        page = seqs[start : start + episodes.PAGE]
        judged = await standings.judged(store, page, caller.settings.server, caller.project)
        found |= {episode.key: episode for episode in judged.values() if shows(episode)}
        if len(found) >= limit:
            break
    newest = sorted(found.values(), key=lambda episode: -episode.first.time)
    return [episode.as_json() for episode in newest[:limit]]


READ_DERIVED = (list_decisions, timeline)
METHODS = {"decisions": list_decisions, "timeline": timeline}
