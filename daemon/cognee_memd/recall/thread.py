"""Follows a chat on from the turn that matched, to what it settled.

Similarity finds where a problem was stated. What helps is how it ended: the user's corrections,
the last word, and a later chat that took the subject up again.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from msgspec.structs import replace

from cognee_memd.domain.events import Passage
from cognee_memd.domain.turns import Turn
from cognee_memd.language.requests import Request
from cognee_memd.language.terms import terms
from cognee_memd.memory.audience import NOTHING_UNWRITTEN, Audience
from cognee_memd.recall.picking import HEADING_CHARS, WRAPPER_CHARS, Pick, unheard_picks
from cognee_memd.recall.writing import passage_key
from cognee_memd.search.query import Hit, Hits, Quote, Shelf
from cognee_memd.store import episodes, index, injections, turns

MAX_TURNS = 12
MAX_PAUSE_SECONDS = 6 * 3600
FEW_TERMS = 4  # so short a prompt names no new subject
ON_SUBJECT = 0.25  # the share of a prompt's terms that the thread has used
ANSWERS_IT = 0.4  # or of its answer's
MAX_ASIDE = 2
SAME_SUBJECT = 0.3  # the likeness of two chats' terms
RIVALS = 6  # of the best turns, whose chats may have taken the subject up again
REPEATS = 0.5  # the share of a passage's terms that the prompt has
TYPED_CHARS = 700  # a longer prompt is a new brief or a pasted text, and corrects nothing
LAST_WORD_CHARS = 750
# The room that a thread may take from other passages, and beyond theirs when memory is sure.
SHARE, ASKED_SHARE, SURE, SURE_CHARS = 0.35, 0.12, 2.0, 2_000

LAST, EARLIER = "how that chat ended", "earlier in that chat"
AMENDS, AMENDED = "the latest chat on this", "older: the later chat holds where they differ"


class Said(NamedTuple):
    turn: Turn
    passages: list[Passage]
    is_reaction: bool = False

    @property
    def typed(self) -> list[int]:
        """The places of the user's own words."""
        return [at for at, p in enumerate(self.passages) if p.by_user and not p.quoted]

    @property
    def answer(self) -> list[int]:
        return [at for at, p in enumerate(self.passages) if p.occasion == "answer"]

    def terms(self, places: Sequence[int]) -> set[str]:
        return set(terms(" ".join(self.passages[at].text for at in places)))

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
        name: Hits([hit for hit in hits if hit.turn not in own], worth)
        for name, (hits, worth) in shelves.items()
    }
    newcomer = replace(audience, session=0, unwritten=NOTHING_UNWRITTEN)
    told = Told(unheard_picks(db, newcomer, request, shelves, allowed)[0], {})
    if "chats" in allowed and not request.is_routine:
        told = followed(db, audience, request, shelves["chats"], told.picks, allowed["chats"])
    ids = {t.seq: t.id for t in turns.load_bare(db, [pick.hit.turn for pick in told.picks])}
    keys = [passage_key(ids[pick.hit.turn], pick.passage.text) for pick in told.picks]
    seen = audience.seen(db, keys)
    left = [pick for pick, key in zip(told.picks, keys, strict=True) if key not in seen]
    return Told(left, told.labels, left[:1] == told.picks[:1])


def followed(
    db: Connection, audience: Audience, request: Request, found: Hits, picks: list[Pick], room: int
) -> Told:
    """The picks, with what the best one's chat settled in place of the weakest."""
    pooled = {hit.turn for hit in found.best_first}
    own = [pick for pick in picks if pick.hit.turn in pooled]
    if not own:
        return Told(picks, {})
    hits = found.best_first[:RIVALS]
    first = thread_of(db, audience, own[0].hit, hits)
    later = taken_up(db, audience, first, hits)
    threads = [later, first] if later else [first]
    asked, score = set(terms(request.text)), own[0].quote.score
    settled = [pick for each in threads for pick in outcome(each, asked, score)]
    if not settled:
        return Told(picks, {})

    had = cost(own)
    is_sure = found.worth >= SURE
    extra = int(had * (ASKED_SHARE if request.asks_about_past else SHARE))
    if is_sure and not request.asks_about_past:
        extra = SURE_CHARS
    room = min(room - WRAPPER_CHARS, max(had, SURE_CHARS * is_sure))
    news = [pick for pick in own if not repeats(pick.passage, asked)]
    best = own[:1] if request.asks_about_past else [p for p in own[:1] if p in news]
    ending = fitting(settled, min(extra, room - cost(best)))
    chosen = fitting([*best, *ending, *news], room)

    labels: dict[int, str] = {}
    ended = {pick.hit.turn for pick in ending}
    for thread in threads if ending else []:
        told = [each.turn.seq for each in reversed(thread)]
        if later and thread is first:
            labels |= dict.fromkeys(told, AMENDED)
        elif last := next((seq for seq in told if seq in ended), None):
            labels |= dict.fromkeys(told[told.index(last) :], EARLIER)
            labels[last] = AMENDS if later else LAST
    order = list(labels)
    chosen.sort(key=lambda p: order.index(p.hit.turn) if p.hit.turn in labels else len(order))
    return Told(chosen + [pick for pick in picks if pick.hit.turn not in pooled], labels)


def thread_of(db: Connection, audience: Audience, hit: Hit, hits: Sequence[Hit]) -> list[Said]:
    """This turn and the chat's next ones, until the user turns to something else."""
    [start] = turns.load_bare(db, [hit.turn])
    outlines = episodes.next_in_chat(db, start, MAX_TURNS) if start.kind == "chat" else {}
    stored = index.load_passages(db, list(outlines), "")
    thread, matched = [Said(start, hit.passages)], {each.turn for each in hits}
    subject = thread[0].terms(range(len(hit.passages)))
    aside: list[Said] = []  # part of the thread only if the chat comes back to it
    for turn in turns.load_bare(db, [seq for seq in outlines if seq in stored]):
        if audience.remembers(turn) or not audience.sees(turn):
            break
        if turn.time - thread[-1].turn.time > MAX_PAUSE_SECONDS:
            break
        said = Said(turn, stored[turn.seq].passages, bool(outlines[turn.seq].reaction))
        typed, answer = said.terms(said.typed), said.terms(said.answer)
        goes_on = share(typed, subject) >= ON_SUBJECT or share(answer, subject) >= ANSWERS_IT
        if goes_on or said.is_reaction or turn.seq in matched:
            thread += [*aside, said]
            subject |= typed | answer
            aside = []
        elif len(aside) < MAX_ASIDE:
            aside.append(said)
        else:
            break
    return thread


def taken_up(
    db: Connection, audience: Audience, thread: list[Said], hits: Sequence[Hit]
) -> list[Said]:
    return []


def outcome(thread: list[Said], asked: set[str], score: float) -> Iterator[Pick]:
    """The last answer that is about it, and what the user said after the opening, newest first."""
    replies = [each for each in thread[1:] if is_reply(each)]
    if not replies:
        return
    subject = asked.union(*(each.terms(each.typed) for each in thread))
    for each in reversed(thread[1:]):
        if len(each.terms(each.answer) & subject) >= FEW_TERMS:
            yield from each.picks(last_word(each, subject), score)
            break
    for each in reversed(replies):
        yield from each.picks([at for at in each.typed if tells(each.passages[at])], score)


def is_reply(said: Said) -> bool:
    typed = [said.passages[at] for at in said.typed]
    is_short = sum(len(each.text) for each in said.passages if each.by_user) <= TYPED_CHARS
    return is_short and not said.turn.scripted and any(map(tells, typed))


def tells(passage: Passage) -> bool:
    return passage.routine < 0 and not passage.text.endswith(("?", "？"))


def last_word(said: Said, subject: set[str]) -> list[int]:
    """A short answer whole. Of a long one, the sentences that say most on the subject."""
    room, places = LAST_WORD_CHARS, []

    def weight(at: int) -> float:
        passage = said.passages[at]
        shared = len(said.terms([at]) & subject)
        return (shared + passage.explains) / math.sqrt(passage.terms + FEW_TERMS)

    for at in sorted(said.answer, key=weight, reverse=True):
        if len(text := said.passages[at].text) <= room and not text.endswith(("?", "？")):
            room -= len(text)
            places.append(at)
    return places


def repeats(passage: Passage, asked: set[str]) -> bool:
    """An earlier statement of the same complaint."""
    is_like = share(set(terms(passage.text)), asked) >= REPEATS
    return passage.by_user and is_like and not passage.explains


def share(own: set[str], among: set[str]) -> float:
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
