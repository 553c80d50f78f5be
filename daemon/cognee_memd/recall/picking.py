"""Decides how much room a prompt's passages get, and picks those that are worth it."""

import math
import re
from collections.abc import Mapping, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from msgspec.structs import replace

from cognee_memd.domain.events import Passage
from cognee_memd.language import wording
from cognee_memd.language.prose import SCRAP_CHARS
from cognee_memd.language.requests import Request
from cognee_memd.memory.audience import Audience
from cognee_memd.recall.entries import CREDIT, MAX_CHARS, PREAMBLE
from cognee_memd.search.query import Hit, Hits, Quote, Shelf
from cognee_memd.store import injections, turns

# Bars on the log-odds that something is worth giving. Below its bar, a prompt gets nothing. These
# constants, the prices and the rooms were searched on the questions of `make bench ONLY=real`.
PAST_BAR = -2.3  # below it, nothing in memory is even on the subject
OPENING_BAR = -0.5
LATER_BAR = 1.5  # the chat so far already holds much of what a later prompt needs
ROUTINE_BAR = 1.8  # the most that sounding routine can raise either to
SURER = 1.5  # how far the bar falls for each unit of log-odds that the past is asked about
ELSEWHERE = 1.0  # how much less a task gains from another project's memory

# The price of a passage (see picking.picks) when memory is sure, and its rise with doubt.
PAST_PRICE = (-14.5, 1.2)
TASK_PRICE = (-12.8, 1.5)
# Room at the bar, and what each unit of log-odds adds: of worth, or of asking about the past.
LEAST_CHARS, TASK_CHARS, PAST_CHARS = 750, 1_000, 2_000
OWN_WORDS = 2.0  # on a passage's score: what the user typed binds a task more than a report does

CHATS_SHARE = 0.7  # of the room, when imported records have something to say too
RETELLING = 2.0  # off a passage's score, if its turn only retold what it had been handed
PLAINLY = 2.0  # log-odds
BRIEF = 5  # passages: a longer turn did real work, whatever its prompt
CLOSE = 1.5  # to the best score
WRAPPER_CHARS = len(PREAMBLE + CREDIT) + 50
BREVITY = 1.2  # how much a passage's length counts against it
QUOTE_CHARS, HEADING_CHARS = 5, 32  # what each passage and each turn adds to a block
SAME_SHARE = 0.75  # of two passages' words

WORD = re.compile(r"[\w']+")
CHANGES_THE_POINT = re.compile(r"\d|^(?:no|not|never|\w+n't)$")


class Pick(NamedTuple):
    hit: Hit
    quote: Quote

    @property
    def passage(self) -> Passage:
        return self.hit.passages[self.quote.place]

    @property
    def value(self) -> float:
        """Its score, for its length."""
        return self.quote.score - BREVITY * math.log(len(self.passage.text) + 25)


def best_score(hits: Sequence[Hit]) -> float:
    return max((quote.score for hit in hits for quote in hit.quotes), default=-math.inf)


def picks(hits: Sequence[Hit], room: int, price: float) -> list[Pick]:
    """The best passage, and others that fit and are worth the price. Each is said once.

    The price is the least value of a passage, with its score read as the log of the chance that it
    is the one that matters. So a clear winner comes nearly alone, and many poor matches not at all.
    """
    best = best_score(hits)
    found = [Pick(hit, quote) for hit in hits for quote in hit.quotes]
    found.sort(key=lambda pick: (pick.quote.score != best, -pick.value))
    floor = price + best + math.log(sum(math.exp(pick.quote.score - best) for pick in found) or 1)
    chosen: list[tuple[Pick, set[str]]] = []
    headed: set[int] = set()
    led: set[str] = set()  # a list's lead-in is written once
    for pick in (pick for pick in found if pick.value >= floor or pick.quote.score == best):
        cost = len(pick.passage.text) + QUOTE_CHARS + HEADING_CHARS * (pick.hit.turn not in headed)
        cost += len(pick.passage.lead) * (pick.passage.lead not in led)
        if cost > room and chosen:
            continue
        words = set(WORD.findall(f"{pick.passage.lead} {pick.passage.text}".lower()))
        twin = next((at for at, (_, said) in enumerate(chosen) if says_the_same(words, said)), None)
        if twin is None:
            chosen.append((pick, words))
            headed.add(pick.hit.turn)
            led.add(pick.passage.lead)
            room -= cost
        elif pick.hit.turn < (later := chosen[twin][0]).hit.turn:  # the later one retells it
            chosen[twin] = Pick(pick.hit, pick.quote._replace(score=later.quote.score)), words
    return sorted((pick for pick, _ in chosen), key=lambda pick: -pick.quote.score)


def says_the_same(one: set[str], other: set[str]) -> bool:
    alike = len(one & other) >= SAME_SHARE * len(one | other)
    return alike and not any(map(CHANGES_THE_POINT.search, one ^ other))


def rooms(
    request: Request, shelves: Mapping[Shelf, Hits], most: int = MAX_CHARS
) -> dict[Shelf, int]:
    """The characters that each shelf may fill at most. Empty means silence."""
    if not shelves:
        return {}
    bar = OPENING_BAR if request.opens_chat else LATER_BAR
    if request.names_no_subject:
        bar = ROUTINE_BAR
    elif request.is_routine:
        bar = min(bar + request.routine / 2, ROUTINE_BAR)
    # In mid-chat, a doubtful "how did that happen?" is mostly about the work in hand.
    past_bar = PAST_BAR if request.is_foreign else max(PAST_BAR, bar - SURER * request.past)
    worth = worth_of(request, shelves)
    chosen = [shelf for shelf in worth if worth[shelf] >= bar]
    best = max(worth, key=worth.__getitem__)
    if request.asks_about_past and worth[best] >= past_bar:
        chosen = [
            s for s in worth if s in (*chosen, best) or (s == "chats" and worth[s] >= past_bar)
        ]
    # Another project's ways are not this one's. They serve only where it has no word of its own.
    if len(chosen) > 1 and not (request.asks_about_past and best == "other projects"):
        chosen = [shelf for shelf in chosen if shelf != "other projects"]
    asked = request.past if request.asks_about_past else 0
    room = min(most, LEAST_CHARS + max(TASK_CHARS * (worth[best] - bar), PAST_CHARS * asked))
    shares = [CHATS_SHARE] + [(1 - CHATS_SHARE) / max(1, len(chosen) - 1)] * 2
    return {
        shelf: int(room * (share if len(chosen) > 1 else 1))
        for shelf, share in zip(chosen, shares, strict=False)
    }


def worth_of(request: Request, shelves: Mapping[Shelf, Hits]) -> dict[Shelf, float]:
    worth = {shelf: found.worth for shelf, found in shelves.items()}
    if "other projects" in worth and not request.asks_about_past:
        worth["other projects"] -= ELSEWHERE
    return worth


def price(request: Request, worth: float) -> float:
    """Room follows confidence: the more doubtful memory is, the more a passage must offer."""
    doubt = math.log1p(math.exp(-worth))
    past, task = (lowest + rise * doubt for lowest, rise in (PAST_PRICE, TASK_PRICE))
    surely = min(request.past / PLAINLY, 1) if request.asks_about_past else 0
    return surely * past + (1 - surely) * task


def within_rooms(
    db: Connection,
    audience: Audience,
    request: Request,
    shelves: Mapping[Shelf, Hits],
    allowed: Mapping[Shelf, int],
) -> list[Pick]:
    worth = worth_of(request, shelves)
    chosen: list[Pick] = []
    for shelf, room in allowed.items():
        hits = usable(db, audience, shelves[shelf].best_first)
        if not request.asks_about_past:
            judged = slice(1 if request.is_routine else None)  # a chore's own last time, or all
            best = best_score(hits[judged])
            hits = [for_a_task(request, hit, shelf) for hit in hits]
            if best_score(hits[judged]) < best - CLOSE:  # what made it seem worth giving has gone
                continue
        room -= WRAPPER_CHARS // len(allowed)
        chosen += picks(hits, room, price(request, worth[shelf]))
    return chosen


def usable(db: Connection, audience: Audience, hits: Sequence[Hit]) -> list[Hit]:
    """Less what this chat holds already or may not see, and with retellings after their sources."""
    loaded = {turn.seq: turn for turn in turns.load_bare(db, [hit.turn for hit in hits])}
    retold = injections.retellings(db, list(loaded))
    found = []
    for hit in hits:
        turn = loaded.get(hit.turn)
        if turn and audience.sees(turn) and not audience.remembers(turn):
            less = RETELLING * (retold.get(hit.turn) in loaded)
            # A question that got no answer tells nothing.
            is_open = len(hit.passages) == 1 and hit.passages[0].text.endswith(("?", "？"))
            quotes = [Quote(place, score - less) for place, score in hit.quotes]
            found.append(replace(hit, quotes=[] if is_open else quotes))
    return found


def for_a_task(request: Request, hit: Hit, shelf: Shelf) -> Hit:
    """Without its reason, a routine step tells a task nothing, nor does another project's wish."""
    prompt = " ".join(each.text for each in hit.passages if each.occasion == "prompt")
    routine = wording.odds("routine", prompt) if prompt else -math.inf
    is_same_chore = request.is_routine and routine > 0
    is_routine = is_same_chore or routine > PLAINLY

    def tells(passage: Passage) -> bool:
        if is_same_chore and passage.speaker != "user":
            return False  # how the same chore went last time says nothing of this time
        if passage.explains:
            return True
        if passage.speaker == "user":
            return shelf != "other projects" and not (is_routine and passage.occasion == "prompt")
        return len(passage.text) > SCRAP_CHARS and not (is_routine and len(hit.passages) <= BRIEF)

    quotes = [
        Quote(place, score + OWN_WORDS * (passage.speaker == "user" and not passage.quoted))
        for place, score in hit.quotes
        if tells(passage := hit.passages[place])
    ]
    return replace(hit, quotes=sorted(quotes, key=lambda quote: -quote.score))
