"""Chooses the memories for each occasion. Each function is one trip to the store."""

from collections.abc import Sequence
from pathlib import PurePath
from sqlite3 import Connection

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.cognee.remote import RemoteHit
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.reasons import sentences
from cognee_memd.recall import loading
from cognee_memd.recall.recollections import Recollection
from cognee_memd.search.query import Hit
from cognee_memd.search.routine import ROUTINE
from cognee_memd.store import episodes, injections, turns
from cognee_memd.store.injections import Form
from cognee_memd.text.terms import terms

MAX_HITS = 10
MAX_SERVER_HITS = 3
CLOSE_TO_BEST = 0.6  # a hit with less of the best one's score gets no more than a passage
SHORT_PASSAGE_CHARS = 200
LEADING = 3  # hits that bring along the decision that replaced them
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
    return Recollection(episode, [Hit(episode.first.seq, 0.0, passage=gist)], why, label, form)


def for_prompt(
    db: Connection, reader: Reader, hits: Sequence[Hit], remote: Sequence[RemoteHit]
) -> list[Recollection]:
    """Of a turn that the server found, the local copy is used: it has the episode and its marks."""
    found = {hit.turn: hit for hit in hits}
    theirs = []
    for hit in {hit.id: hit for hit in remote}.values():
        if local := episodes.with_ids(db, reader.dataset, [hit.id]):
            found.setdefault(local[0], Hit(local[0], hit.score))
        elif not turns.was_forgotten(db, hit.id):
            theirs.append(from_server(hit))
    chosen = matching(db, reader, list(found.values()), MAX_HITS)
    chosen[LEADING:LEADING] = theirs[:MAX_SERVER_HITS]
    return chosen if reader.forgets else unseen(db, reader, chosen)


def by_file_name(db: Connection, reader: Reader, hits: Sequence[Hit], question: str) -> list[Hit]:
    """A doubtful hit is worth giving when the question names a file whose story it tells."""
    named = set(terms(question)) - ROUTINE
    found = loading.episodes_of(db, [hit.turn for hit in hits], reader.server)
    for hit in hits:
        episode = found.get(hit.turn)
        if episode and episode.first.project == reader.project and episode.fixes:
            names = (set(terms(PurePath(file.path).stem)) for file in episode.files)
            if any(name and name <= named for name in names):
                return [hit]
    return []


def matching(db: Connection, reader: Reader, hits: Sequence[Hit], limit: int) -> list[Recollection]:
    found = loading.with_successors(db, [hit.turn for hit in hits], reader.server)
    if hits and (best := found.get(hits[0].turn)) and best.only_asks:
        # It was asked before. That turn matches best, but only retells the memory it was handed.
        for source in injections.best_for(db, best.first.seq):
            found |= loading.with_successors(db, [source], reader.server)
            own = next((hit.passage for hit in hits if hit.turn == source), "")
            hits = [Hit(source, hits[0].score, passage=own), *(h for h in hits if h.turn != source)]
    usable = [
        (hit, turn, episode)
        for hit in hits
        if (episode := found.get(hit.turn)) and not is_unanswered(episode)
        for turn in episode.turns
        if turn.seq == hit.turn and not reader.remembers(turn)
    ]
    first_work = next((episode for *_, episode in usable[:LEADING] if episode.has_work), None)
    by_episode: dict[int, Recollection] = {}
    for hit, turn, episode in usable[:limit]:
        close = hit.score >= CLOSE_TO_BEST * usable[0][0].score
        form: Form = "full" if close or episode is first_work else "passage"
        item = by_episode.setdefault(
            episode.key, Recollection(episode, [], "matches the prompt", form=form)
        )
        item.hits.append(in_context(turn, hit))
    return in_order(list(by_episode.values()), reader)


def is_unanswered(episode: Episode) -> bool:
    told = episode.outcome or episode.reasons or episode.correction or episode.pinned
    return episode.only_asks and not told and len(sentences(episode.trigger)) == 1


def in_context(turn: Turn, hit: Hit) -> Hit:
    """A short passage is given with its question or its answer."""
    passage = hit.passage
    from_steps = passage not in turn.prompt and passage not in turn.answer
    if len(passage) < SHORT_PASSAGE_CHARS:
        asked = passage if passage and passage in turn.prompt else turn.prompt[:SHORT_PASSAGE_CHARS]
        said = passage if passage not in turn.prompt else turn.answer[: 2 * SHORT_PASSAGE_CHARS]
        passage = "\n\n".join(filter(None, (asked, said and f"— {said}" if asked else said)))
    return replace(hit, passage=passage, from_steps=from_steps)


def from_server(found: RemoteHit) -> Recollection:
    hit = Hit(0, found.score, passage=found.text)  # no turn of ours has the number 0
    return Recollection(found, [hit], "found by the server")


def in_order(chosen: list[Recollection], reader: Reader) -> list[Recollection]:
    """Pinned first and replaced last. A later decision goes before the one it may replace."""
    chosen.sort(key=standing)
    by_key = {item.episode.key: item for item in chosen if item.episode}
    ordered: dict[int, Recollection] = {}
    for rank, (key, item) in enumerate(by_key.items()):
        if later := item.episode and item.episode.successor:
            if later.key in by_key:
                first = ordered.setdefault(later.key, by_key[later.key])
                first.label, first.form = "later decision", "full"
            elif rank < LEADING and not reader.remembers(later.first):
                ordered.setdefault(later.key, gist_of(later, "later decision", "later decision"))
        ordered.setdefault(key, item)
    return list(ordered.values())


def standing(item: Recollection) -> tuple[bool, bool]:
    return (item.episode.replaced, not item.episode.pinned) if item.episode else (False, True)


def unseen(db: Connection, reader: Reader, chosen: list[Recollection]) -> list[Recollection]:
    """A mention is no answer, and neither is a passage of what has now become the best hit."""
    ids = [item.id_of(hit) for item in chosen for hit in item.hits]
    seen = injections.seen(db, reader.session, ids, reader.unwritten)
    for rank, item in enumerate(chosen):
        wanting = (None, "mention", "passage") if rank == 0 else (None, "mention")
        item.hits = [hit for hit in item.hits if seen.get(item.id_of(hit)) in wanting]
    return [item for item in chosen if item.hits]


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
    hit = Hit(turn.seq, 0.0, passage=" … ".join(filter(None, parts)))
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
