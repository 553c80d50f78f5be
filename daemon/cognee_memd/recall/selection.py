"""Chooses the memories for each occasion. Each function is one trip to the store."""

from collections.abc import Sequence
from pathlib import PurePath
from sqlite3 import Connection

from msgspec import Struct

from cognee_memd.cognee.remote import RemoteHit
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.cases import Case
from cognee_memd.episodes.reasons import sentences
from cognee_memd.recall.entries import Entry, Match, day
from cognee_memd.search.ranking import Hit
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


class Reader(Struct, frozen=True):
    """The session that is to be told."""

    session: int
    dataset: str
    project: str
    server: str
    horizon: float = 0.0  # its own turns before this have left its context
    forgets: bool = False  # its host drops what was recalled for earlier prompts

    def remembers(self, turn: Turn) -> bool:
        return turn.session_seq == self.session and turn.time >= self.horizon


def entry_for(case: Case, why: str, label: str = "", form: Form = "full") -> Entry:
    episode = case.episode
    reason = episode.reasons[0].text if episode.reasons else ""
    parts = [episode.decision or episode.trigger, reason or episode.outcome]
    gist = parts[0] if parts[1] in parts[0] else " … ".join(filter(None, parts))
    return Entry(case, [Match(episode.id, case.first.seq, gist)], why, label, form)


def for_prompt(
    db: Connection, reader: Reader, hits: Sequence[Hit], remote: Sequence[RemoteHit]
) -> list[Entry]:
    """Of a turn that the server found, the local copy is used: it has the episode and its marks."""
    found = {hit.turn: hit for hit in hits}
    theirs = []
    for hit in {hit.id: hit for hit in remote}.values():
        if local := episodes.with_ids(db, reader.dataset, [hit.id]):
            found.setdefault(local[0], Hit(local[0], hit.score, True, ""))
        elif not turns.was_forgotten(db, hit.id):
            theirs.append(server_entry(hit))
    entries = matching(db, reader, list(found.values()), MAX_HITS)
    entries[LEADING:LEADING] = theirs[:MAX_SERVER_HITS]
    return entries if reader.forgets else unseen(db, reader, entries)


def by_file_name(db: Connection, reader: Reader, hits: Sequence[Hit], question: str) -> list[Hit]:
    """A doubtful hit is worth giving when the question names a file whose story it tells."""
    named = set(terms(question)) - ROUTINE
    found = episodes.cases(db, [hit.turn for hit in hits], reader.server)
    for hit in hits:
        case = found.get(hit.turn)
        if case and case.first.project == reader.project and case.episode.fixes:
            names = (set(terms(PurePath(file.path).stem)) for file in case.episode.files)
            if any(name and name <= named for name in names):
                return [hit]
    return []


def matching(db: Connection, reader: Reader, hits: Sequence[Hit], limit: int) -> list[Entry]:
    found = episodes.labelled(db, [hit.turn for hit in hits], reader.server)
    if hits and (best := found.get(hits[0].turn)) and best.only_asks:
        # It was asked before. That turn matches best, but only retells the memory it was handed.
        for source in injections.best_for(db, best.first.seq):
            found |= episodes.labelled(db, [source], reader.server)
            own = next((hit.passage for hit in hits if hit.turn == source), "")
            hits = [Hit(source, hits[0].score, True, own), *(h for h in hits if h.turn != source)]
    usable = [
        (hit, turn, case)
        for hit in hits
        if (case := found.get(hit.turn)) and not is_unanswered(case)
        for turn in case.turns
        if turn.seq == hit.turn and not reader.remembers(turn)
    ]
    first_work = next((case for *_, case in usable[:LEADING] if case.has_work), None)
    by_case: dict[int, Entry] = {}
    for hit, turn, case in usable[:limit]:
        close = hit.score >= CLOSE_TO_BEST * usable[0][0].score
        form: Form = "full" if close or case is first_work else "passage"
        entry = by_case.setdefault(case.key, Entry(case, [], "matches the prompt", form=form))
        entry.matches.append(match_of(turn, hit))
    return in_order(list(by_case.values()), reader)


def is_unanswered(case: Case) -> bool:
    episode = case.episode
    told = episode.outcome or episode.reasons or episode.correction or episode.pinned
    return case.only_asks and not told and len(sentences(episode.trigger)) == 1


def match_of(turn: Turn, hit: Hit) -> Match:
    """A short passage is given with its question or its answer."""
    passage = hit.passage
    is_prose = passage in turn.prompt or passage in turn.answer
    if len(passage) < SHORT_PASSAGE_CHARS:
        asked = passage if passage and passage in turn.prompt else turn.prompt[:SHORT_PASSAGE_CHARS]
        said = passage if passage not in turn.prompt else turn.answer[: 2 * SHORT_PASSAGE_CHARS]
        passage = "\n\n".join(filter(None, (asked, said and f"— {said}" if asked else said)))
    return Match(turn.id, turn.seq, passage, hit.score, is_prose)


def server_entry(hit: RemoteHit) -> Entry:
    source = [day(hit.time) if hit.time else "", hit.project and f"project {hit.project}"]
    match = Match(hit.id, None, hit.text, hit.score)
    return Entry(None, [match], "found by the server", source=[*filter(None, source), "server"])


def in_order(entries: list[Entry], reader: Reader) -> list[Entry]:
    """Pinned first and replaced last. A later decision goes before the one it may replace."""
    entries.sort(key=standing)
    by_key = {entry.case.key: entry for entry in entries if entry.case}
    ordered: dict[int, Entry] = {}
    for rank, (key, entry) in enumerate(by_key.items()):
        if later := entry.case and entry.case.successor:
            if later.key in by_key:
                first = ordered.setdefault(later.key, by_key[later.key])
                first.label, first.form = "later decision", "full"
            elif rank < LEADING and not reader.remembers(later.first):
                ordered.setdefault(later.key, entry_for(later, "later decision", "later decision"))
        ordered.setdefault(key, entry)
    return list(ordered.values())


def standing(entry: Entry) -> tuple[bool, bool]:
    return (
        (entry.case.episode.replaced, not entry.case.episode.pinned)
        if entry.case
        else (False, True)
    )


def unseen(db: Connection, reader: Reader, entries: list[Entry]) -> list[Entry]:
    """A mention is no answer, and neither is a passage of what has now become the best hit."""
    seen = injections.seen(db, reader.session, [m.id for entry in entries for m in entry.matches])
    for rank, entry in enumerate(entries):
        wanting = (None, "mention", "passage") if rank == 0 else (None, "mention")
        entry.matches = [match for match in entry.matches if seen.get(match.id) in wanting]
    return [entry for entry in entries if entry.matches]


def for_error(db: Connection, reader: Reader, signature: str) -> list[Entry]:
    seqs = episodes.failing_with(db, reader.dataset, signature, ERROR_CANDIDATES)
    fixed = []
    for case in episodes.distinct(episodes.cases(db, seqs, reader.server)):
        moves = (move for outline in case.outlines for move in outline.moves)
        lines = {move.error for move in moves if move.signature == signature}
        episode = case.episode
        episode.fixes = [fix for fix in episode.fixes if lines.intersection(fix.errors)]
        helps = any(
            fix.changes or all(fix.passed != attempt.command for attempt in episode.attempts)
            for fix in episode.fixes
        )
        if helps and not episode.replaced and not reader.remembers(case.turns[-1]):
            errors = {error for fix in episode.fixes for error in fix.errors}
            episode.attempts = [each for each in episode.attempts if each.error in errors]
            fixed.append(case)
    fixed.sort(
        key=lambda case: (case.first.project != reader.project, not case.episode.fixes[-1].passed)
    )
    return unseen(db, reader, [entry_for(case, "same error") for case in fixed[:1]])


def for_files(db: Connection, reader: Reader, paths: Sequence[str]) -> list[Entry]:
    entries: dict[int, Entry] = {}
    for path in paths:
        seqs = episodes.touching(db, reader.dataset, reader.project, path, FILE_CANDIDATES)
        telling = [
            case.first.seq
            for case in episodes.distinct(episodes.cases(db, seqs, reader.server))
            if (case.episode.decision or case.episode.reasons or case.episode.fixes)
            and not reader.remembers(case.turns[-1])
        ]
        for case in episodes.labelled(db, telling[:FILE_DECISIONS], reader.server).values():
            entries.setdefault(case.key, entry_for(case, "changed this file", form="mention"))
    seen = injections.seen(db, reader.session, [e.matches[0].id for e in entries.values()])
    return [entry for entry in entries.values() if seen.get(entry.matches[0].id) != "full"]


def for_brief(db: Connection, reader: Reader) -> tuple[list[Entry], list[str]]:
    """What to tell, and the ids of the decisions that come next."""
    scope = reader.dataset, reader.project
    entries: dict[int, Entry] = {}
    stop = episodes.last_stop(db, *scope, reader.server)
    for seq, case in episodes.labelled(db, stop, reader.server).items():
        entries[case.key] = stopping_point(case, seq, "last session", "the last session ended here")
    pinned = episodes.pinned(db, *scope, BRIEF_PINNED)
    for case in episodes.labelled(db, pinned, reader.server).values():
        entries.setdefault(case.key, entry_for(case, "pinned", form="mention"))
    recent = episodes.recent_decisions(db, *scope, 3 * BRIEF_DECISIONS)
    decided = standing_decisions(episodes.labelled(db, recent, reader.server))
    for case in decided[:BRIEF_DECISIONS]:
        entries.setdefault(case.key, entry_for(case, "recent decision", "decision", "mention"))
    return list(entries.values()), [case.episode.id for case in decided if case.key not in entries]


def standing_decisions(found: dict[int, Case]) -> list[Case]:
    return [
        case
        for case in episodes.distinct(found)
        if case.episode.decision and not (case.successor or case.episode.replaced)
    ]


def stopping_point(case: Case, seq: int, why: str, label: str) -> Entry:
    turn = next(turn for turn in case.turns if turn.seq == seq)
    parts = [turn.prompt[:200], turn.answer[:400]]
    if failure := still_failing(case):
        parts.insert(1, failure)
        label += ", with a command still failing"
    match = Match(turn.id, turn.seq, " … ".join(filter(None, parts)))
    return Entry(case, [match], why, label, "mention")


def still_failing(case: Case) -> str:
    failing = [each for each in case.episode.attempts if each.command and not each.resolved]
    return f"{failing[-1].command}: {failing[-1].error}" if failing else ""


def for_anchor(db: Connection, reader: Reader) -> list[Entry]:
    """This session's latest work, newest first, then what it has left open and has decided."""
    seqs = episodes.latest_turns(db, reader.session, ANCHOR_LOOK_BACK)
    found = episodes.labelled(db, seqs, reader.server)
    entries: dict[int, Entry] = {}
    for seq in seqs[:ANCHOR_TURNS]:
        if case := found.get(seq) or episodes.open_case(db, seq):
            label = "this session" if seq in found else "this session, under way"
            entries.setdefault(case.key, entry_for(case, "recent turn", label))
    for case in episodes.distinct(found):
        if still_failing(case) and case.key not in entries:
            entries[case.key] = entry_for(case, "unresolved failure", "this session, unresolved")
    for case in standing_decisions(found)[:ANCHOR_DECISIONS]:
        entries.setdefault(case.key, entry_for(case, "open decision", "this session, decided"))
    return list(entries.values())
