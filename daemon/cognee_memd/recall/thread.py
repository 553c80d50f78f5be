"""Follows a chat on from the turn that matched, to what it settled.

Similarity finds where a problem was stated. What helps is how it ended: the user's corrections,
the last word, and a later chat that took the subject up again.
"""

import math
from collections.abc import Mapping, Sequence, Set
from itertools import accumulate, pairwise
from sqlite3 import Connection
from typing import NamedTuple

from msgspec.structs import replace

from cognee_memd.domain.events import Passage
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.retellings import Term
from cognee_memd.language.ignorance import knows_nothing
from cognee_memd.language.requests import POINTS_BACK, Request, understand
from cognee_memd.language.terms import codes, distinct_terms, terms
from cognee_memd.memory.audience import NOTHING_UNWRITTEN, Audience
from cognee_memd.recall.picking import HEADING_CHARS, PLAINLY, WRAPPER_CHARS, Pick, within_rooms
from cognee_memd.recall.writing import is_pasted, passage_key
from cognee_memd.search.query import Hit, Hits, Quote, Shelf
from cognee_memd.store import episodes, index, turns

MAX_TURNS = 12
MAX_PAUSE_SECONDS = 6 * 3600
FEW_TERMS = 4  # an answer that shares fewer with the subject is not about it
ON_SUBJECT = 0.25  # the share of a prompt's terms that the thread has used
ANSWERS_IT = 0.4  # or of its answer's
MAX_ASIDE = 2
SAME_SUBJECT = 0.17  # the likeness of two chats' terms
ALL_SUBJECTS = 1_000  # terms
RIVALS = 8  # of the best turns, whose chats may have taken the subject up again
RIVAL_SHARE = 0.3  # of the best turn's score
BRIEF_TERMS = 15  # in so short a prompt, "it" is what the last turn did
REPEATS, REPEATS_A_REASON = 0.4, 0.8  # the share of a passage's terms that the prompt has
TYPED_CHARS = 700  # a longer prompt is a new brief or a pasted text, and corrects nothing
LAST_WORD_CHARS = 700
# The room that a thread may take from other passages, and beyond theirs when memory is sure.
SHARE, SURE, SURE_CHARS = 0.2, 2.0, 2_000
LEAST_CHARS = 900  # with less, a doubtful match would come without its ending
FRAME_CHARS = 600  # of a full block, that go to frames and files
ASKED_CHARS = 750  # what it may add to the answer to a question
KEPT = 2  # of the best matches, which no thread displaces

SETTLED, LATEST = "in order: the last word holds", "the latest from that chat"
AMENDS, AMENDED = "the later chat on this", "OLDER: the later chat holds where they differ"


class Said(NamedTuple):
    turn: Turn
    passages: list[Passage]
    codes: list[Sequence[int]]  # of each passage's terms, which need not be read again

    @classmethod
    def of(cls, turn: Turn, passages: list[Passage], packed: bytes) -> "Said":
        found = index.unpack(packed)
        leads = {lead: len(terms(lead)) for lead in {each.lead for each in passages}}
        spans = pairwise(accumulate((each.terms for each in passages), initial=0))
        # A list's lead-in is stored with each of its items.
        own = [
            found[a + leads[each.lead] : b] for each, (a, b) in zip(passages, spans, strict=True)
        ]
        return cls(turn, passages, own)

    @property
    def typed(self) -> list[int]:
        """The places of the user's own words."""
        said = enumerate(self.passages)
        return [at for at, each in said if each.by_user and not is_pasted(self.turn, each)]

    @property
    def answer(self) -> list[int]:
        return [at for at, p in enumerate(self.passages) if p.occasion == "answer"]

    @property
    def remarks(self) -> list[int]:
        """Those of them that tell something, if the user was brief."""
        said = self.passages
        if self.turn.scripted or sum(len(p.text) for p in said if p.by_user) > TYPED_CHARS:
            return []
        return [at for at in self.typed if not (said[at].asks or is_chore(said[at]))]

    def terms(self, places: Sequence[int]) -> set[int]:
        return set[int]().union(*(self.codes[at] for at in places))

    def picks(self, places: Sequence[int], score: float) -> list[Pick]:
        hit = Hit(self.turn.seq, 0.0, passages=self.passages, session=self.turn.session_seq)
        return [Pick(hit, Quote(at, score)) for at in places]


class Told(NamedTuple):
    picks: list[Pick]
    labels: dict[int, str]  # by turn
    leads: bool = True  # the chat has yet to hear the first of them


def unheard(
    db: Connection,
    audience: Audience,
    request: Request,
    shelves: Mapping[Shelf, Hits],
    allowed: Mapping[Shelf, int],
) -> Told:
    """Chosen as for a new chat, so that asking again does not bring what was left out."""
    pooled = turns.load_bare(db, [hit.turn for name in allowed for hit in shelves[name].best_first])
    own = {turn.seq for turn in pooled if audience.remembers(turn)}
    shelves = {
        name: Hits([knowing(hit) for hit in hits if hit.turn not in own], worth)
        for name, (hits, worth) in shelves.items()
    }
    newcomer = replace(audience, session=0, unwritten=NOTHING_UNWRITTEN)
    told = Told(within_rooms(db, newcomer, request, shelves, allowed), {})
    if "chats" in allowed and not request.is_routine:
        told = followed(db, audience, request, shelves["chats"], told.picks, allowed["chats"])
    ids = {t.seq: t.id for t in turns.load_bare(db, [pick.hit.turn for pick in told.picks])}
    keys = [passage_key(ids[pick.hit.turn], pick.passage.text) for pick in told.picks]
    seen = audience.seen(db, keys)
    left = [pick for pick, key in zip(told.picks, keys, strict=True) if key not in seen]
    return Told(left, told.labels, left[:1] == told.picks[:1])


def knowing(hit: Hit) -> Hit:
    """A question, and an answer that only says that it knows nothing, tell nothing."""
    answer = [each for each in hit.passages if each.occasion == "answer"]
    if not knows_nothing([each.text for each in answer]) or any(each.explains for each in answer):
        return hit
    said = ((quote, hit.passages[quote.place]) for quote in hit.quotes)
    return replace(hit, quotes=[q for q, p in said if p.occasion != "answer" and not p.asks])


def followed(
    db: Connection, audience: Audience, request: Request, found: Hits, picks: list[Pick], room: int
) -> Told:
    """The picks, with what the best one's chat settled in place of the weakest."""
    pooled = {hit.turn for hit in found.best_first}
    own = [pick for pick in picks if pick.hit.turn in pooled]
    if not own or own[0] is not picks[0]:
        return Told(picks, {})
    threads = threads_from(db, audience, own[0].hit, found.best_first[:RIVALS])
    asked, score = set(codes(terms(request.text), audience.dataset)), own[0].quote.score
    endings = [outcome(each, asked, score, each is not threads[-1]) for each in threads]
    # Each chat's last word comes before any chat's corrections.
    settled = [pick for part in zip(*endings, strict=True) for each in part for pick in each]
    if not settled:
        return Told(picks, {})
    # No passage of an amended chat may take the room of the amendment.
    amendment = (endings[0][0] or endings[0][1]) if threads[1:] else []
    chosen = blended(request, found.worth, own, settled, amendment, room - WRAPPER_CHARS)
    if not {pick.passage for pick in chosen} & {pick.passage for pick in amendment or settled}:
        return Told(picks, {})
    chats = {said.turn.seq: rank for rank, thread in enumerate(threads) for said in thread}
    if amendment or not request.asks_about_past:  # otherwise a question's own answer leads
        chosen.sort(key=lambda pick: chats.get(pick.hit.turn, len(threads)))
    names = (AMENDS, AMENDED) if threads[1:] else (SETTLED,)
    labels = {seq: names[rank] for seq, rank in chats.items()}
    return Told(chosen + [pick for pick in picks if pick.hit.turn not in pooled], labels)


def blended(
    request: Request,
    worth: float,
    matches: list[Pick],
    settled: list[Pick],
    first: list[Pick],
    room: int,
) -> list[Pick]:
    """A doubtful thread takes a little of the matches' room, and a sure one what it needs."""
    had, is_sure = cost(matches), worth >= SURE
    if request.asks_about_past:  # its matches are its answer, and give up no room
        kept, room = matches, max(had, min(room - FRAME_CHARS, had + ASKED_CHARS))
    else:
        asked = set(terms(request.text))
        matches = [pick for pick in matches if not repeats(pick.passage, asked)]
        room = min(room, max(had, SURE_CHARS if is_sure else LEAST_CHARS))
        kept = fitting(matches[:KEPT], room // 2)
    ending = fitting(settled, room if is_sure else max(int(had * SHARE), LAST_WORD_CHARS))
    return fitting([*first, *kept, *ending, *matches], room)


def threads_from(
    db: Connection, audience: Audience, best: Hit, hits: Sequence[Hit]
) -> list[list[Said]]:
    """The best turn's thread, and another chat's on the same subject. The later comes first."""
    own = thread_of(db, audience, best, hits)
    rivals = {hit.turn: hit for hit in hits if hit.score >= RIVAL_SHARE * hits[0].score}
    found = [turn for turn in turns.load_bare(db, list(rivals)) if audience.sees(turn)]
    found.sort(key=lambda turn: (turn.time, turn.seq))
    tried = {own[0].turn.session_seq}
    # The best turn may lie in the middle of its thread.
    for turn in [turn for turn in found if turn.session_seq in tried and turn.seq < best.turn][:1]:
        whole = thread_of(db, audience, rivals[turn.seq], hits)
        own = whole if whole[-1].turn.seq == own[-1].turn.seq else own
    start, subject = own[0].turn, subject_of(own)
    # A later chat may amend it, so the latest is tried first, from its first turn that matched.
    begun = {turn.session_seq: turn.time for turn in reversed(found)}
    for turn in sorted(found, key=lambda turn: -begun[turn.session_seq]):
        if turn.session_seq in tried:
            continue
        tried.add(turn.session_seq)
        other = thread_of(db, audience, rivals[turn.seq], hits)
        later, earlier = (other, own) if turn.time > start.time else (own, other)
        if are_alike(subject, subject_of(other)) and can_amend(later):
            return [later, earlier]
    return [own]


def are_alike(one: set[int], other: set[int]) -> bool:
    """Long threads must share more, as both touch on many things."""
    bar = SAME_SUBJECT + max(len(one), len(other)) / ALL_SUBJECTS
    return len(one & other) >= max(FEW_TERMS, bar * math.sqrt(len(one) * len(other)))


def can_amend(thread: list[Said]) -> bool:
    """Only the user's own words can, and only while they stand. Asking about it changes nothing."""
    if any(said.turn.theirs or said.turn.replaced or said.turn.taken_back for said in thread):
        return False
    remarked = (understand(said.turn.prompt) for said in thread if said.remarks)
    return thread[0].turn.kind == "chat" and any(not each.asks_about_past for each in remarked)


def subject_of(thread: list[Said]) -> set[int]:
    return set[int]().union(*(said.terms(said.typed + said.answer) for said in thread))


def thread_of(db: Connection, audience: Audience, hit: Hit, hits: Sequence[Hit]) -> list[Said]:
    """This turn and the chat's next ones, until the user turns to something else."""
    [start] = turns.load_bare(db, [hit.turn])
    outlines = episodes.next_in_chat(db, start, MAX_TURNS) if start.kind == "chat" else {}
    stored = index.load_passages(db, list(outlines), "")
    thread, matched = [Said.of(start, hit.passages, hit.codes)], {each.turn for each in hits}
    subject = thread[0].terms(range(len(hit.passages)))
    aside: list[Said] = []  # part of the thread only if the chat comes back to it
    for turn in turns.load_bare(db, [seq for seq in outlines if seq in stored]):
        if audience.remembers(turn) or not audience.sees(turn):
            break
        if turn.time - thread[-1].turn.time > MAX_PAUSE_SECONDS:
            break
        said = Said.of(turn, stored[turn.seq].passages, stored[turn.seq].codes)
        typed, answer = said.terms(said.typed), said.terms(said.answer)
        goes_on = share(typed, subject) >= ON_SUBJECT or share(answer, subject) >= ANSWERS_IT
        points_back = len(typed) <= BRIEF_TERMS and not aside and POINTS_BACK.search(turn.prompt)
        if goes_on or points_back or outlines[turn.seq].reaction or turn.seq in matched:
            thread += [*aside, said]
            subject |= typed | answer
            aside = []
        elif len(aside) < MAX_ASIDE:
            aside.append(said)
        else:
            break
    return thread


def outcome(
    thread: list[Said], asked: set[int], score: float, amends: bool
) -> tuple[list[Pick], list[Pick]]:
    """The last answer that is about it, and what the user said after the opening, newest first."""
    sequel = (thread if amends else thread[1:])[::-1]
    remarks = [pick for said in sequel for pick in said.picks(said.remarks, score)]
    subject = asked.union(*(said.terms(said.typed) for said in thread))
    about = (said for said in sequel if sums_up(said.terms(said.answer), subject, asked))
    last = next(about, None) if remarks else None
    return last.picks(last_word(last, subject), score) if last else [], remarks


def sums_up(answer: set[int], subject: set[int], asked: set[int]) -> bool:
    """It speaks of what is asked now, or mostly restates what the user said then."""
    is_near = len(answer & asked) > 1 or share(answer, subject) >= ANSWERS_IT
    return is_near and len(answer & subject) >= FEW_TERMS


def last_word(said: Said, subject: set[int]) -> list[int]:
    """A short answer whole. Of a long one, the sentences that say most on the subject."""
    room, places = LAST_WORD_CHARS, []

    def weight(at: int) -> float:
        passage = said.passages[at]
        shared = len(said.terms([at]) & subject)
        return (shared + passage.explains) / math.sqrt(passage.terms + FEW_TERMS)

    for at in sorted(said.answer, key=weight, reverse=True):
        if len(text := said.passages[at].text) <= room and not said.passages[at].asks:
            room -= len(text)
            places.append(at)
    return places


def is_chore(passage: Passage) -> bool:
    """One that says more than a few words must sound plainly like one."""
    return passage.routine > PLAINLY * (passage.terms > FEW_TERMS)


def repeats(passage: Passage, asked: set[str]) -> bool:
    """An earlier statement of the same complaint."""
    bar = REPEATS_A_REASON if passage.explains else REPEATS
    return passage.by_user and share(distinct_terms(passage.text), asked) >= bar


def share(own: Set[Term], among: Set[Term]) -> float:
    return len(own & among) / len(own) if own else 0.0


def cost(picks: Sequence[Pick]) -> int:
    headings = HEADING_CHARS * len({pick.hit.turn for pick in picks})
    return headings + sum(len(pick.passage.text) + 5 for pick in picks)


def fitting(picks: Sequence[Pick], room: int) -> list[Pick]:
    """In order, each once, and those that do not fit left out."""
    chosen: dict[tuple[int, int], Pick] = {}
    for pick in picks:
        key = pick.hit.turn, pick.quote.place
        if key not in chosen and cost([*chosen.values(), pick]) <= room:
            chosen[key] = pick
    return list(chosen.values())
