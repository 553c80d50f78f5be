"""Chooses the memories for each occasion but a prompt. Each function is one trip to the store."""

from collections.abc import Sequence
from sqlite3 import Connection

from msgspec import Struct

from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.episode import Episode
from cognee_memd.recall import loading
from cognee_memd.recall.recollections import Recollection
from cognee_memd.search.query import Hit
from cognee_memd.store import episodes, injections
from cognee_memd.store.injections import Form

ERROR_CANDIDATES = 12
FILE_CANDIDATES = 20
FILE_DECISIONS = 3
BRIEF_DECISIONS = 4
BRIEF_PINNED = 3
ANCHOR_TURNS = 4
ANCHOR_LOOK_BACK = 40
ANCHOR_DECISIONS = 5

NOTHING_UNWRITTEN = injections.Unwritten()


class Reader(Struct, frozen=True):
    """The session that is to be told."""

    session: int
    dataset: str
    project: str
    server: str
    horizon: float = 0.0  # its own turns before this have left its context
    forgets: bool = False  # its host drops what was recalled for earlier prompts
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


def for_error(db: Connection, reader: Reader, signature: str) -> list[Recollection]:
    seqs = episodes.failing_with(db, reader.dataset, signature, ERROR_CANDIDATES)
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


def for_brief(db: Connection, reader: Reader) -> tuple[list[Recollection], list[str]]:
    """What to tell, and the ids of the decisions that come next."""
    scope = reader.dataset, reader.project
    chosen: dict[int, Recollection] = {}
    stop = episodes.last_stop(db, *scope, reader.server)
    for seq, episode in loading.with_successors(db, stop, reader.server).items():
        chosen[episode.key] = stopping_point(
            episode, seq, "last session", "the last session ended here"
        )
    pinned = episodes.pinned(db, *scope, BRIEF_PINNED)
    for episode in loading.with_successors(db, pinned, reader.server).values():
        chosen.setdefault(episode.key, gist_of(episode, "pinned", form="mention"))
    recent = episodes.recent_decisions(db, *scope, 3 * BRIEF_DECISIONS)
    decided = standing_decisions(loading.with_successors(db, recent, reader.server))
    for episode in decided[:BRIEF_DECISIONS]:
        chosen.setdefault(episode.key, gist_of(episode, "recent decision", "decision", "mention"))
    return list(chosen.values()), [episode.id for episode in decided if episode.key not in chosen]


def standing_decisions(found: dict[int, Episode]) -> list[Episode]:
    return [
        episode
        for episode in loading.distinct(found)
        if episode.decision and not (episode.successor or episode.replaced)
    ]


def stopping_point(episode: Episode, seq: int, why: str, label: str) -> Recollection:
    turn = next(turn for turn in episode.turns if turn.seq == seq)
    parts = [turn.prompt[:200], turn.answer[:400]]
    if failure := still_failing(episode):
        parts.insert(1, failure)
        label += ", with a command still failing"
    hit = Hit(turn.seq, 0.0, " … ".join(filter(None, parts)))
    return Recollection(episode, [hit], why, label, "mention")


def still_failing(episode: Episode) -> str:
    failing = [each for each in episode.attempts if each.command and not each.resolved]
    return f"{failing[-1].command}: {failing[-1].error}" if failing else ""


def for_anchor(db: Connection, reader: Reader) -> list[Recollection]:
    """This session's latest work, newest first, then what it has left open and has decided."""
    seqs = episodes.latest_turns(db, reader.session, ANCHOR_LOOK_BACK)
    found = loading.with_successors(db, seqs, reader.server)
    chosen: dict[int, Recollection] = {}
    for seq in seqs[:ANCHOR_TURNS]:
        if episode := found.get(seq) or loading.under_way(db, seq):
            label = "this session" if seq in found else "this session, under way"
            chosen.setdefault(episode.key, gist_of(episode, "recent turn", label))
    for episode in loading.distinct(found):
        if still_failing(episode) and episode.key not in chosen:
            chosen[episode.key] = gist_of(episode, "unresolved failure", "this session, unresolved")
    for episode in standing_decisions(found)[:ANCHOR_DECISIONS]:
        chosen.setdefault(episode.key, gist_of(episode, "open decision", "this session, decided"))
    return list(chosen.values())
