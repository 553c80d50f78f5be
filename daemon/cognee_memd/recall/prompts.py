"""Chooses the passages that a prompt is handed."""

import math
from collections.abc import Mapping, Sequence
from sqlite3 import Connection

from msgspec.structs import replace

from cognee_memd.cognee.remote import RemoteHit
from cognee_memd.domain.events import Passage
from cognee_memd.episodes.episode import Episode
from cognee_memd.language import wording
from cognee_memd.language.prose import SCRAP_CHARS
from cognee_memd.language.reasons import REASON_BAR
from cognee_memd.language.requests import Request
from cognee_memd.recall import loading
from cognee_memd.recall.block import MAX_CHARS, WRAPPER_CHARS
from cognee_memd.recall.picking import Pick, best_score, picks
from cognee_memd.recall.quoting import passage_key
from cognee_memd.recall.recollections import Recollection
from cognee_memd.recall.selection import Reader, gist_of
from cognee_memd.search.query import Hit, Hits, Quote, Shelf
from cognee_memd.store import episodes, injections, turns

# Bars on the log-odds that something is worth giving. docs/recall-quality.md has what they cost.
PAST_BAR = -2.3  # below it, nothing in memory is even on the subject
OPENING_BAR = -0.5
LATER_BAR = 1.5  # the chat so far already holds much of what a later prompt needs
ROUTINE_BAR = 1.8  # the most that sounding routine can raise either to
SURER = 1.5  # how far the bar falls for each unit of log-odds that the past is asked about
ELSEWHERE = 1.0  # how much less a task gains from another project's memory

# The price of a passage (see picking.picks) when memory is sure, and its rise with doubt.
PAST_PRICE = (-13.7, 2.0)
TASK_PRICE = (-12.2, 3.5)
TASK_CHARS = 3_200

CHATS_SHARE = 0.7  # of the room, when imported records have something to say too
RETELLING = 2.0  # off a passage's score, if its turn only retold what it had been handed
PLAINLY = 2.0  # log-odds
BRIEF = 5  # passages: a longer turn did real work, whatever its prompt
FRAMED, CLOSE = 2, 1.5  # episodes that may have their frame, if so near the best score
MAX_SERVER_HITS, SERVER_ROOM = 3, 1_500
LEADING = 3  # memories that bring along the decision that replaced them


def rooms(request: Request, shelves: Mapping[Shelf, Hits]) -> dict[Shelf, int]:
    """The characters that each shelf may fill at most. Empty means silence."""
    if not shelves:
        return {}
    bar = OPENING_BAR if request.opens_chat else LATER_BAR
    if request.names_no_subject:
        bar = ROUTINE_BAR
    elif request.is_routine:
        bar = min(bar + request.routine / 2, ROUTINE_BAR)
    # In mid-chat, a doubtful "how did that happen?" is mostly about the work in hand.
    past_bar = max(PAST_BAR, bar - SURER * request.past)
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
    room = MAX_CHARS if request.asks_about_past else TASK_CHARS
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


def for_prompt(
    db: Connection,
    reader: Reader,
    request: Request,
    shelves: Mapping[Shelf, Hits],
    remote: Sequence[RemoteHit] = (),
) -> tuple[list[Recollection], int]:
    """What to tell, best first, and the room for it."""
    allowed, worth = rooms(request, shelves), worth_of(request, shelves)
    chosen: list[Pick] = []
    for shelf, room in allowed.items():
        hits = usable(db, reader, shelves[shelf].best_first)
        if not request.asks_about_past:
            judged = slice(1 if request.is_routine else None)  # a chore's own last time, or all
            best = best_score(hits[judged])
            hits = [for_a_task(request, hit, shelf) for hit in hits]
            if best_score(hits[judged]) < best - CLOSE:  # what made it seem worth giving has gone
                continue
        room -= WRAPPER_CHARS // len(allowed)
        chosen += picks(hits, room, price(request, worth[shelf]))
    told = {pick.hit.turn for pick in chosen}
    recalled = recollect(db, reader, chosen)
    served = from_server(db, reader, remote, told)
    recalled[LEADING:LEADING] = served
    return recalled, min(MAX_CHARS, sum(allowed.values()) + bool(served) * SERVER_ROOM)


def usable(db: Connection, reader: Reader, hits: Sequence[Hit]) -> list[Hit]:
    """Less what this chat holds already or may not see, and with retellings after their sources."""
    loaded = {turn.seq: turn for turn in turns.load_bare(db, [hit.turn for hit in hits])}
    retold = injections.retellings(db, list(loaded))
    found = []
    for hit in hits:
        turn = loaded.get(hit.turn)
        if turn and turn.is_visible_from(reader.server) and not reader.remembers(turn):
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
        if passage.reason > REASON_BAR:
            return True
        if passage.speaker == "user":
            return shelf != "other projects" and not (is_routine and passage.occasion == "prompt")
        return len(passage.text) > SCRAP_CHARS and not (is_routine and len(hit.passages) <= BRIEF)

    return replace(hit, quotes=[quote for quote in hit.quotes if tells(hit.passages[quote.place])])


def recollect(db: Connection, reader: Reader, chosen: list[Pick]) -> list[Recollection]:
    """By episode. What the chat has been handed has used its room, and is not given again."""
    found = loading.with_successors(db, [pick.hit.turn for pick in chosen], reader.server)
    ids = {turn.seq: turn.id for episode in found.values() for turn in episode.turns}
    keys = [passage_key(ids.get(pick.hit.turn, ""), pick.passage) for pick in chosen]
    seen = injections.seen(db, reader.session, keys, reader.unwritten)
    hits: dict[int, Hit] = {}
    by_episode: dict[int, Recollection] = {}
    for (hit, quote), key in zip(chosen, keys, strict=True):
        if key in seen or not (episode := found.get(hit.turn)):
            continue
        if hit.turn not in hits:
            hits[hit.turn] = replace(hit, quotes=[])
            new = Recollection(episode, [], "matches the prompt", form="passage")
            by_episode.setdefault(episode.key, new).hits.append(hits[hit.turn])
        hits[hit.turn].quotes.append(quote)
    for item in list(by_episode.values())[:FRAMED]:
        best = item.hits[0].quotes[0].score
        if best >= chosen[0].quote.score - CLOSE and keys[0] not in seen:
            item.form = "full"
    return in_order(list(by_episode.values()), reader)


def in_order(chosen: list[Recollection], reader: Reader) -> list[Recollection]:
    """Pinned first and replaced last. A later decision goes before the one it may replace."""
    chosen.sort(key=lambda item: standing(item.episode))
    by_key = {item.episode.key: item for item in chosen if item.episode}
    ordered: dict[int, Recollection] = {}
    for rank, (key, item) in enumerate(by_key.items()):
        if later := item.episode and item.episode.successor:
            if later.key in by_key:
                first = ordered.setdefault(later.key, by_key[later.key])
                first.label, first.form = (
                    "later decision",
                    min(first.form, item.form),
                )  # "full" wins
            elif rank < LEADING and not reader.remembers(later.first):
                ordered.setdefault(later.key, gist_of(later, "later decision", "later decision"))
        ordered.setdefault(key, item)
    return list(ordered.values())


def standing(episode: Episode | None) -> tuple[bool, bool]:
    return (episode.replaced, not episode.pinned) if episode else (False, True)


def from_server(
    db: Connection, reader: Reader, remote: Sequence[RemoteHit], told: set[int]
) -> list[Recollection]:
    """Of a turn that the server found, the local copy is used: it has the episode and its marks."""
    found = []
    for hit in {hit.id: hit for hit in remote}.values():
        if local := episodes.with_ids(db, reader.dataset, [hit.id]):
            new = [seq for seq in local if seq not in told]
            for episode in loading.with_successors(db, new, reader.server).values():
                if not reader.remembers(episode.turns[-1]):
                    found.append(gist_of(episode, "found by the server"))
        elif not turns.was_forgotten(db, hit.id):
            # No turn of ours has the number 0.
            found.append(Recollection(hit, [Hit(0, hit.score, hit.text)], "found by the server"))
    ids = [item.id for item in found]
    seen = injections.seen(db, reader.session, ids, reader.unwritten)
    return [item for item in found if seen.get(item.id, "mention") == "mention"][:MAX_SERVER_HITS]
