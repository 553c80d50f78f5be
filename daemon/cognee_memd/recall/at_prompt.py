"""Selects what a prompt is handed: the lessons that bear on it, and then passages."""

import math
from collections.abc import Mapping, Sequence
from sqlite3 import Connection

import anyio
from msgspec.structs import replace

from cognee_memd.cognee.remote import Remote, RemoteHit
from cognee_memd.domain.events import Passage
from cognee_memd.domain.lessons import Lesson
from cognee_memd.episodes.episode import Episode
from cognee_memd.language import wording
from cognee_memd.language.demands import demand_of, subject
from cognee_memd.language.prose import SCRAP_CHARS
from cognee_memd.language.requests import Request
from cognee_memd.language.terms import terms
from cognee_memd.language.typed import letters
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.episodes import Memory, distinct
from cognee_memd.recall import lessons
from cognee_memd.recall.entries import CREDIT, MAX_CHARS, PREAMBLE, Section, size
from cognee_memd.recall.moment import Moment
from cognee_memd.recall.picking import Pick, best_score, picks
from cognee_memd.recall.writing import Recollection, passage_key
from cognee_memd.search.query import Hit, Hits, Quote, Shelf
from cognee_memd.search.ranking import Ranker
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
LATER = "later decision"
WRAPPER_CHARS = len(PREAMBLE + CREDIT) + 50
SERVER_SECONDS = 1.5  # of the prompt's 2
# Lessons: the score that one needs (see search/lessons.py), and what moves that bar.
LESSON_BAR, ASKED, MID_CHAT, ROUTINE, WEIGHTLESS, GONE = 0.95, -0.13, 0.1, 0.15, 0.05, 0.3
MAX_LESSONS, LESSONS_CHARS = 4, 1_500
# A task that lessons answer needs less of the chats' own words, and only sure ones.
TAUGHT_TASK_CHARS, TAUGHT_BAR = 1_800, 0.8
RETOLD_SHARE = 0.75  # of a passage's terms
MAX_SHARING = 3  # a word that more of the waiting rules have does not tell which one is meant


async def taught(
    moment: Moment, audience: Audience, request: Request, ranker: Ranker
) -> list[Section]:
    """The lessons that bear on it, and found no room at the start or are new since."""
    in_force = await moment.memory.lessons.in_force(audience)
    asked, is_question = subject(request.text), request.asks_about_past
    # The user's own rules are short and have no cues, so a shared word is all there is to go by.
    orders = [each for each in in_force if lessons.is_an_order(each) and not each.when]
    near = [each for each in orders if not asked.isdisjoint(demand_of(each.statement).terms)]
    others = [each for each in in_force if each not in orders and each.writer != "code"]
    scores = await ranker.lessons(request.text, audience.dataset, others)
    margins = [
        (score - bar_for(each, request), each) for score, each in zip(scores, others, strict=True)
    ]
    best = [each for margin, each in sorted(margins, key=lambda m: -m[0]) if margin >= 0]
    if not (near or best):
        return []
    new = await moment.memory.store.read(lessons.unheard, audience, near + best, is_question)
    chosen = bearing_on(asked, [each for each in new if each in near])
    chosen += [each for each in new if each not in near][:MAX_LESSONS]
    return await lessons.sections(chosen, audience, LESSONS_CHARS, "bears on the prompt", True)


def bar_for(lesson: Lesson, request: Request) -> float:
    bar = LESSON_BAR + GONE * lesson.gone
    if request.asks_about_past:
        return bar + ASKED
    bar += MID_CHAT * (not request.opens_chat) + ROUTINE * request.is_routine
    return bar + WEIGHTLESS if lesson.weight == 1 else bar


def bearing_on(asked: frozenset[str], rules: Sequence[Lesson]) -> list[Lesson]:
    """Those that share two words with the prompt, or one that few of them have. Closest first."""
    shared = [asked & demand_of(rule.statement).terms for rule in rules]
    scores = [sum(1 / sum(term in other for other in shared) for term in own) for own in shared]
    ranked = sorted(zip(scores, shared, rules, strict=True), key=lambda each: -each[0])
    return [rule for score, own, rule in ranked if len(own) > 1 or score >= 1 / MAX_SHARING]


def without_lessons(hits: Hits, given: Sequence[Lesson], ended: Sequence[Lesson]) -> Hits:
    """Less the passages that a lesson has just said, or that bore out one since replaced."""
    told = [set(terms(f"{each.statement} {each.reason}")) for each in given]
    outdated = [letters(quote.text) for each in ended for quote in each.quotes]

    def is_news(passage: Passage) -> bool:
        own, words = set(terms(passage.text)), letters(passage.text)
        is_told = any(len(own & each) >= RETOLD_SHARE * len(own) for each in told)
        return not (is_told or any(words in each or each in words for each in outdated))

    found = [
        replace(hit, quotes=[each for each in hit.quotes if is_news(hit.passages[each.place])])
        for hit in hits.best_first
    ]
    return Hits(found, hits.worth)


async def related(
    moment: Moment,
    audience: Audience,
    request: Request,
    ranker: Ranker,
    remote: Remote,
    given: Sequence[Section] = (),
) -> tuple[list[Recollection], int]:
    served: list[RemoteHit] = []
    within = await moment.scope(request)

    async def ask_server() -> None:
        found = await remote.recall(request.text, moment.settings, SERVER_SECONDS, within.admits)
        served.extend(hit for hit in found if hit.session != audience.chat)

    async with anyio.create_task_group() as tasks:
        if audience.server and not request.is_routine:
            tasks.start_soon(ask_server)
        own = None if audience.horizon else audience.session
        here = audience.project.id
        shelves = await ranker.shelves(request, audience.dataset, here, own, within.ids)
    told = [entry.lesson for section in given for entry in section.entries if entry.lesson]
    room = MAX_CHARS
    if any(lesson.when for lesson in told) and not request.asks_about_past:
        shelves = {name: Hits(hits, worth - TAUGHT_BAR) for name, (hits, worth) in shelves.items()}
        room = TAUGHT_TASK_CHARS
    if rooms(request, shelves):
        listed = await moment.memory.lessons.listed(audience)
        ended = [each for each in listed if each.state == "replaced" and each.when]
        if told or ended:
            shelves = {name: without_lessons(hits, told, ended) for name, hits in shelves.items()}
    room -= sum(size(section.text) for section in given)
    return await select(moment.memory, audience, request, shelves, served, room)


async def select(
    memory: Memory,
    audience: Audience,
    request: Request,
    shelves: Mapping[Shelf, Hits],
    served: Sequence[RemoteHit] = (),
    room: int = MAX_CHARS,
) -> tuple[list[Recollection], int]:
    """What to tell, best first, and the room for it."""
    if not (allowed := rooms(request, shelves, room)) and not served:
        return [], 0
    chosen, leads = await memory.store.read(unheard_picks, audience, request, shelves, allowed)
    found = await memory.by_turn([pick.hit.turn for pick in chosen], audience)
    recalled = await in_order(recollect(chosen, found, leads), memory, audience)
    extra = await from_server(memory, audience, served, set(found)) if served else []
    recalled[LEADING:LEADING] = extra
    return recalled, min(room, sum(allowed.values()) + bool(extra) * SERVER_ROOM)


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
    room = most if request.asks_about_past else min(most, TASK_CHARS)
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


def unheard_picks(
    db: Connection,
    audience: Audience,
    request: Request,
    shelves: Mapping[Shelf, Hits],
    allowed: Mapping[Shelf, int],
) -> tuple[list[Pick], bool]:
    """What the chat has been handed has used its room, and is not given again.

    Also whether the best passage is among those that are left.
    """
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
    ids = {turn.seq: turn.id for turn in turns.load_bare(db, [pick.hit.turn for pick in chosen])}
    keys = [passage_key(ids[pick.hit.turn], pick.passage.text) for pick in chosen]
    seen = audience.seen(db, keys)
    left = [pick for pick, key in zip(chosen, keys, strict=True) if key not in seen]
    return left, left[:1] == chosen[:1]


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

    return replace(hit, quotes=[quote for quote in hit.quotes if tells(hit.passages[quote.place])])


def recollect(chosen: list[Pick], found: dict[int, Episode], leads: bool) -> list[Recollection]:
    """By episode. Those near the best have their frame, unless the chat has heard the best."""
    quotes: dict[int, Hit] = {}
    for hit, quote in chosen:
        quotes.setdefault(hit.turn, replace(hit, quotes=[])).quotes.append(quote)
    recalled = []
    for rank, episode in enumerate(distinct(found)):
        hits = [quotes[seq] for seq, each in found.items() if each is episode]
        is_near = hits[0].quotes[0].score >= chosen[0].quote.score - CLOSE
        is_framed = leads and rank < FRAMED and is_near
        item = Recollection(episode, "matches the prompt", hits)
        recalled.append(item if is_framed else replace(item, form="passage"))
    return recalled


async def in_order(
    chosen: list[Recollection], memory: Memory, audience: Audience
) -> list[Recollection]:
    """Pinned first and retired last. A later decision goes before the one it may replace."""
    items = [(item.episode, item) for item in chosen if item.episode]
    items.sort(key=lambda each: (each[0].marks.retired, not each[0].marks.pinned))
    by_key = {episode.key: item for episode, item in items}
    ordered: dict[int, Recollection] = {}
    for rank, (episode, item) in enumerate(items):
        if (later := episode.successor) and later.key in by_key:
            first = ordered.get(later.key, by_key[later.key])
            ordered[later.key] = replace(first, label=LATER, form=min(first.form, item.form))
        elif later and rank < LEADING and not audience.remembers(later.first):
            for each in await memory.episodes([later.key], audience):
                ordered.setdefault(later.key, Recollection(each, LATER, label=LATER))
        ordered.setdefault(episode.key, item)
    return list(ordered.values())


async def from_server(
    memory: Memory, audience: Audience, served: Sequence[RemoteHit], told: set[int]
) -> list[Recollection]:
    """Of a turn that the server found, the local copy is used: it has the episode and its marks."""
    found: list[Episode | RemoteHit] = []
    for hit in {hit.id: hit for hit in served}.values():
        if local := await memory.store.read(episodes.with_ids, audience.dataset, [hit.id]):
            own = await memory.episodes([seq for seq in local if seq not in told], audience)
            found += [each for each in own if not audience.remembers(each.turns[-1])]
        elif not await memory.store.read(turns.was_forgotten, hit.id):
            found.append(hit)
    seen = await memory.store.read(audience.seen, [each.id for each in found])
    new = [each for each in found if seen.get(each.id, "mention") == "mention"]
    return [Recollection(each, "found by the server") for each in new[:MAX_SERVER_HITS]]
