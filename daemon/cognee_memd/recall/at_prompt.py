"""Selects what a prompt is handed: the lessons that bear on it, and then passages."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from cognee_memd.cognee.remote import Remote, RemoteHit
from cognee_memd.domain.events import Passage
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.marks import Marks
from cognee_memd.episodes.episode import Episode
from cognee_memd.language.demands import demand_of, subject
from cognee_memd.language.requests import Request
from cognee_memd.language.terms import distinct_terms
from cognee_memd.language.typed import letters
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.episodes import Memory, distinct
from cognee_memd.recall import late_answers, lessons, thread
from cognee_memd.recall.entries import MAX_CHARS, Section, size
from cognee_memd.recall.moment import Moment
from cognee_memd.recall.picking import CLOSE, rooms
from cognee_memd.recall.writing import Recollection
from cognee_memd.search.query import Hit, Hits, Shelf
from cognee_memd.search.ranking import Ranker

FRAMED = 2  # episodes that may have their frame, if they are close to the best
SERVER_ROOM = 1_500
LEADING = 3  # memories that bring along the decision that replaced them
LATER = "later decision"
SERVER_SECONDS = 1.5  # of the prompt's 2
# Lessons: the score that one needs (see search/lessons.py), and what moves that bar.
LESSON_BAR, ASKED, MID_CHAT, ROUTINE, WEIGHTLESS, GONE = 0.95, -0.13, 0.35, 0.15, 0.05, 0.3
MAX_LESSONS, LESSONS_CHARS = 4, 1_500
# A task that lessons answer needs less of the chats' own words, and only sure ones.
TAUGHT_TASK_CHARS, TAUGHT_BAR = 1_700, 0.8
RETOLD_SHARE = 0.75  # of a passage's terms
MAX_SHARING = 3  # a word that more of the waiting rules have does not tell which one is meant


async def taught(
    moment: Moment, audience: Audience, request: Request, ranker: Ranker
) -> list[Section]:
    """The lessons that bear on it, and found no room at the start or are new since."""
    in_force = await moment.memory.lessons.in_force(audience)
    asked, is_question = subject(request.text), request.asks_about_past
    # The user's own rules are short and have no cues, so a shared word is all there is to go by.
    orders = filter(is_bare_order, in_force)
    near = [each for each in orders if not asked.isdisjoint(demand_of(each.statement).terms)]
    others = scored(in_force)
    scores = await ranker.lessons(request.text, audience.dataset, others)
    margins = [
        (score - bar_for(each, request), each)
        for score, each in zip(scores, others, strict=True)
        if score >= LESSON_BAR + ASKED  # the lowest bar
    ]
    best = [each for margin, each in sorted(margins, key=lambda m: -m[0]) if margin >= 0]
    if not (near or best):
        return []
    new = await moment.memory.store.read(lessons.unheard, audience, near + best, is_question)
    chosen = bearing_on(asked, [each for each in new if each in near])
    chosen += [each for each in new if each not in near][:MAX_LESSONS]
    return await lessons.sections(chosen, audience, LESSONS_CHARS, "bears on the prompt", True)


def is_bare_order(lesson: Lesson) -> bool:
    return not lesson.when and lessons.is_an_order(lesson)


def scored(in_force: Sequence[Lesson]) -> list[Lesson]:
    """Those that the ranker scores."""
    return [each for each in in_force if each.writer != "code" and not is_bare_order(each)]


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
    told = [distinct_terms(f"{each.statement} {each.reason}") for each in given]
    outdated = [letters(quote.text) for each in ended for quote in each.quotes]

    def is_news(passage: Passage) -> bool:
        own, words = distinct_terms(passage.text), letters(passage.text) if outdated else ""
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
    within, answer = await moment.scope(request), None
    if audience.server and not request.is_routine:
        answer = remote.ask(request.text, moment.settings, SERVER_SECONDS, within.admits)
    own = None if audience.horizon else audience.session
    shelves = await ranker.shelves(request, audience.dataset, audience.project.id, own, within.ids)
    served = await late_answers.in_time(moment, answer) if answer else []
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
    told = await memory.store.read(thread.unheard, audience, request, shelves, allowed)
    found = await memory.by_turn([pick.hit.turn for pick in told.picks], audience)
    recalled = await in_order(in_threads(recollect(told, found)), memory, audience)
    extra = await late_answers.from_server(memory, audience, served, set(found)) if served else []
    recalled[LEADING:LEADING] = extra
    return recalled, min(room, sum(allowed.values()) + bool(extra) * SERVER_ROOM)


def recollect(told: thread.Told, found: dict[int, Episode]) -> list[Recollection]:
    """By episode. Those near the best have their frame, unless the chat has heard the best."""
    chosen, labels, leads = told
    quotes: dict[int, Hit] = {}
    for hit, quote in chosen:
        quotes.setdefault(hit.turn, replace(hit, quotes=[])).quotes.append(quote)
    recalled = []
    for rank, episode in enumerate(distinct(found)):
        hits = [quotes[seq] for seq, each in found.items() if each is episode]
        is_near = hits[0].quotes[0].score >= chosen[0].quote.score - CLOSE
        is_framed = leads and rank < FRAMED and is_near
        item = Recollection(episode, "matches the prompt", hits, labels.get(hits[0].turn, ""))
        recalled.append(item if is_framed else replace(item, form="passage"))
    return recalled


def in_threads(recalled: list[Recollection]) -> list[Recollection]:
    """A thread's episodes stand together, where its first one stood."""
    groups: dict[str | int, list[Recollection]] = {}
    for at, item in enumerate(recalled):
        groups.setdefault(item.label or at, []).append(item)
    return [item for group in groups.values() for item in as_thread(group)]


def as_thread(items: list[Recollection]) -> list[Recollection]:
    """As one entry. If any has more to tell than its words, they stay apart, newest first."""
    parts = [(item, item.episode) for item in items if item.episode]
    parts.sort(key=lambda part: max(map(part[0].order_of, part[0].hits)))
    (first, head), is_plain = parts[0], items[0].label == thread.SETTLED
    if is_plain and not all(episode.standing.holds for _, episode in parts):
        return [replace(item, label="") for item in items]  # its standing says how it ended
    if len(parts) == 1:
        return [replace(first, label="") if is_plain and len(first.hits) == 1 else first]
    if all(is_only_words(*part) for part in parts):
        whole = replace(
            head,
            turns=[turn for _, episode in parts for turn in episode.turns],
            outlines=[outline for _, episode in parts for outline in episode.outlines],
        )
        hits = [hit for item in items for hit in item.hits]
        return [replace(first, source=whole, hits=hits, form="passage")]
    last, *earlier = (item for item, _ in reversed(parts))
    if is_plain:
        return [replace(last, label=thread.LATEST), *(replace(each, label="") for each in earlier)]
    return [last, *earlier]


def is_only_words(item: Recollection, episode: Episode) -> bool:
    is_framed = item.form == "full" and episode.has_work
    return episode.standing.holds and episode.marks == Marks() and not is_framed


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
