"""Lists a project's decisions."""

from sqlite3 import Connection

from cognee_memd.episodes.episode import Episode
from cognee_memd.recall import loading
from cognee_memd.store import episodes

RECENT = 40
DISCARDS = 5


def recent(
    db: Connection, dataset: str, project: str, server: str = "", limit: int = RECENT
) -> list[Episode]:
    """Newest first, whatever their standing. `changes.mark_files` then adds what the code says."""
    return among(db, candidates(db, dataset, project, limit, DISCARDS), server)


def among(db: Connection, seqs: list[int], server: str) -> list[Episode]:
    found = loading.distinct(loading.with_successors(db, seqs, server))
    return sorted(filter(is_listed, found), key=lambda episode: -episode.turns[-1].time)


def candidates(db: Connection, dataset: str, project: str, limit: int, discards: int) -> list[int]:
    """The turns that decided something, or whose work may have been thrown away. Newest first."""
    seqs = episodes.recent_decisions(db, dataset, project, limit)
    seqs += episodes.before_discards(db, dataset, project, discards)
    return list(episodes.times_of(db, seqs))


def stands(episode: Episode) -> bool:
    return bool(episode.decision) and episode.standing.holds


def is_worth_briefing(episode: Episode) -> bool:
    """An item in an agent's list of changes is too often mere upkeep, unless it says "because"."""
    is_item = episode.decided_by == "agent" and episode.decision.startswith("**")
    return stands(episode) and (not is_item or "because" in episode.decision_reason.lower())


def is_listed(episode: Episode) -> bool:
    return bool(episode.decision) or episode.standing.state == "dropped"


def standing(found: list[Episode]) -> list[Episode]:
    return list(filter(stands, found))


def dropped(found: list[Episode]) -> list[Episode]:
    return [episode for episode in found if episode.standing.state == "dropped"]
