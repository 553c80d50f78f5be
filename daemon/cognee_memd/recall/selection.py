"""Chooses the memories for each occasion but a prompt. Each function is one trip to the store."""

from collections.abc import Sequence
from sqlite3 import Connection

from msgspec import Struct

from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.episode import Episode
from cognee_memd.recall import loading
from cognee_memd.recall.recollections import Recollection
from cognee_memd.recall.scope import Scope
from cognee_memd.search.query import Hit
from cognee_memd.store import episodes, injections
from cognee_memd.store.injections import Form

ERROR_CANDIDATES = 12
FILE_CANDIDATES = 20
FILE_DECISIONS = 3

NOTHING_UNWRITTEN = injections.Unwritten()


class Reader(Struct, frozen=True):
    """The session that is to be told."""

    session: int
    dataset: str
    project: str
    server: str
    horizon: float = 0.0  # its own turns before this have left its context
    unwritten: injections.Unwritten = NOTHING_UNWRITTEN

    def remembers(self, turn: Turn) -> bool:
        return turn.session_seq == self.session and turn.time >= self.horizon


def gist_of(episode: Episode, why: str, label: str = "", form: Form = "full") -> Recollection:
    reason = episode.reasons[0].text if episode.reasons else ""
    parts = [episode.decision or episode.trigger, reason or episode.outcome]
    gist = parts[0] if parts[1] in parts[0] else " … ".join(filter(None, parts))
    return Recollection(episode, [Hit(episode.first.seq, 0.0, gist)], why, label, form)


def unseen(db: Connection, reader: Reader, chosen: list[Recollection]) -> list[Recollection]:
    """A mention or a passage does not tell the whole episode."""
    seen = injections.seen(db, reader.session, [item.id for item in chosen], reader.unwritten)
    return [item for item in chosen if seen.get(item.id) != "full"]


def for_error(db: Connection, reader: Reader, scope: Scope, signature: str) -> list[Recollection]:
    seqs = episodes.failing_with(db, reader.dataset, scope.ids, signature, ERROR_CANDIDATES)
    fixed = []
    for episode in loading.distinct(loading.episodes_of(db, seqs, reader.server)):
        moves = (move for outline in episode.outlines for move in outline.moves)
        lines = {move.error for move in moves if move.signature == signature}
        episode.fixes = [fix for fix in episode.fixes if lines.intersection(fix.errors)]
        helps = any(
            fix.changes or all(fix.passed != attempt.command for attempt in episode.attempts)
            for fix in episode.fixes
        )
        if helps and not episode.replaced and not reader.remembers(episode.turns[-1]):
            errors = {error for fix in episode.fixes for error in fix.errors}
            episode.attempts = [each for each in episode.attempts if each.error in errors]
            fixed.append(episode)
    fixed.sort(
        key=lambda episode: (episode.first.project != reader.project, not episode.fixes[-1].passed)
    )
    return unseen(db, reader, [gist_of(episode, "same error") for episode in fixed[:1]])


def for_files(db: Connection, reader: Reader, paths: Sequence[str]) -> list[Recollection]:
    chosen: dict[int, Recollection] = {}
    for path in paths:
        seqs = episodes.touching(db, reader.dataset, reader.project, path, FILE_CANDIDATES)
        telling = [
            episode.first.seq
            for episode in loading.distinct(loading.episodes_of(db, seqs, reader.server))
            if (episode.decision or episode.reasons or episode.fixes)
            and not reader.remembers(episode.turns[-1])
        ]
        for episode in loading.with_successors(
            db, telling[:FILE_DECISIONS], reader.server
        ).values():
            chosen.setdefault(episode.key, gist_of(episode, "changed this file", form="mention"))
    seen = injections.seen(
        db, reader.session, [item.id for item in chosen.values()], reader.unwritten
    )
    return [item for item in chosen.values() if seen.get(item.id) != "full"]
