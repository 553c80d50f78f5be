"""`pin`, `correct`, `retire` and the disputes. Each can be undone, and is safe to repeat."""

import time

from msgspec import Struct
from msgspec.structs import asdict, replace

from cognee_memd.base.display import iso_time, one_line
from cognee_memd.base.errors import UserError
from cognee_memd.capture.scrub import scrub_text
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curator import Curator, Marked
from cognee_memd.daemon.methods.lesson_marks import Named
from cognee_memd.daemon.methods.memories import ShowParams
from cognee_memd.daemon.methods.rules import Rules, check_length
from cognee_memd.daemon.methods.search import scope_asked
from cognee_memd.domain.lessons import CHOICE, Lesson
from cognee_memd.domain.marks import Settlement, Verdict
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.standing import same_words
from cognee_memd.language.terms import terms
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.settings import Settings
from cognee_memd.store import curate, lesson_marks, turns
from cognee_memd.store.database import Store
from cognee_memd.store.marks import of_episode

MAX_CORRECTION_CHARS = 2_000
PREVIEW_CHARS = 400


class PinParams(ShowParams, kw_only=True):
    pinned: bool = True


class CorrectParams(ShowParams, kw_only=True):
    text: str  # empty takes the correction back
    by_agent: bool = False  # the words are an agent's


class ReplacedParams(ShowParams, kw_only=True):
    replaced: bool = True


class RetireParams(ShowParams, kw_only=True):
    retired: bool = True
    by: str = ""  # the id of the memory that holds instead


class SettleParams(ShowParams, kw_only=True):
    verdict: Verdict


class DisputesParams(CallerParams, kw_only=True):
    settled: bool = False  # list those too


class Disputed(Struct):
    id: str
    project: str
    text: str
    verdict: Settlement
    words: str  # the user's, in the turn `by`
    by: str
    time: str


async def pin(params: PinParams, curator: Curator, book: Rules) -> Marked:
    if named := await book.lessons.written(params.id, params):
        if not is_choice(named):
            return await book.lessons.mark(named, params, lesson_marks.pin, params.pinned)
        params = replace(params, id=named.turn.id)  # the brief gives it as an episode
    if rule := await book.named(params.id, params):
        if params.pinned or rule.state != "retired":
            await (book.confirm if params.pinned else book.restore)(rule)
        return await book.marked(params.id, params)
    turn = await curator.turn_named(params.id, params)
    await curator.store.write(curate.pin, turn.seq, params.pinned)
    return await curator.marked(turn)


def is_choice(named: Named) -> bool:
    """Then its turn's marks hold for it too, and an undo must reach those."""
    return named.lesson.id.endswith(CHOICE)


def check_correction(text: str) -> None:
    if len(text) > MAX_CORRECTION_CHARS:
        cause = f"the correction is over {MAX_CORRECTION_CHARS:,} characters"
        raise UserError(cause, "shorten it, or save it with `cognee-memd remember`")


async def correct(params: CorrectParams, callers: Callers, curator: Curator, book: Rules) -> Marked:
    check_correction(params.text)
    named = await book.lessons.named(params.id, params)
    turn = named.turn if named else await curator.turn_named(params.id, params)
    settings = await settings_for(params, turn, callers)
    settings.require_readable_rules()
    text = scrub_text(params.text, settings.redactor).strip()
    if params.text.strip() and not text:
        raise UserError("nothing of the correction may be stored", "write it in plain words")
    if named and text and is_choice(named):
        await curator.store.write(curate.answer_disputes, turn.seq, True, time.time())
    if named and (text or not is_choice(named)):
        return await correct_lesson(named, text, params, book)
    asked = turn
    if not (turn.correction and not text):  # a mark of its own is taken off where it is
        turn = await curator.original_of(turn)
    if rule := await book.named(turn.id, params):  # a note that was saved as a rule
        await (book.confirm(rule, text, params.by_agent) if text else book.unword(rule))
    else:
        for lesson in await meant_by(text, turn, params, book):
            if found := await book.lessons.named(lesson.id, params):
                await correct_lesson(found, text, params, book)
    if text:
        await curator.link_copies(turn)
    await curator.store.write(curate.correct, turn.seq, text, time.time(), params.by_agent)
    is_corrected = bool((await curator.store.read(of_episode, turn.seq)).correction)
    await curator.store.write(curate.answer_disputes, turn.seq, is_corrected, time.time())
    return await curator.marked(asked)


async def correct_lesson(named: Named, text: str, params: CorrectParams, book: Rules) -> Marked:
    if rule := named.is_derived_rule and await book.named(named.lesson.id, params):
        await (book.confirm(rule, text, params.by_agent) if text else book.unword(rule))
        return await book.marked(rule.id, params, text)
    if named.lesson.kind == "rule":
        check_length(text)
    return await book.lessons.mark(named, params, lesson_marks.correct, text, params.by_agent)


async def meant_by(text: str, turn: Turn, params: CallerParams, book: Rules) -> list[Lesson]:
    """The lesson that a correction of its turn is about: the only one, or the nearest in words."""
    own = await book.lessons.from_turn(turn, params)
    choice = await book.lessons.named(turn.id + CHOICE, params)
    if not text:
        corrected = [choice.lesson] if choice and choice.lesson.corrected else []
        return corrected + [each for each in own if each.statement == turn.correction]
    own = [each for each in own if each.state == "in force"]
    quoted = [quote.text for each in own for quote in each.quotes]
    if choice and not any(same_words(each, choice.lesson.quotes[0].text) for each in quoted):
        own.append(choice.lesson)
    shared = [len(set(terms(text)) & set(terms(each.statement))) for each in own]
    nearest = [each for each, count in zip(own, shared, strict=True) if count == max(shared)]
    # With no word in common, it is about the lesson only if the prompt holds nothing else.
    if len(nearest) != 1 or not (max(shared) or is_all_of(turn, nearest[0])):
        return []
    return [each for each in nearest if not each.id.endswith(CHOICE)]  # that follows its turn


def is_all_of(turn: Turn, lesson: Lesson) -> bool:
    quoted = {term for quote in lesson.quotes for term in terms(quote.text)}
    return turn.correction == lesson.statement or quoted.issuperset(terms(turn.prompt))


async def retire(params: RetireParams, curator: Curator, book: Rules) -> Marked:
    marks = book.lessons
    if named := await marks.written(params.id, params):
        if params.retired:
            return await marks.retire(named, params, await successor_in(params, curator, book))
        if not is_choice(named) or named.lesson.ended:
            return await marks.mark(named, params, lesson_marks.restore)
        params = replace(params, id=named.turn.id)
    if rule := await book.named(params.id, params):
        if params.retired or rule.state == "retired":
            await (book.retire(rule) if params.retired else book.restore(rule))
        if params.id not in (each.memory for each in (rule, *rule.repeats)):
            return await book.marked(params.id, params)
    turn = await curator.turn_named(params.id, params)
    if params.retired:
        await curator.retire(turn, await successor_in(params, curator, book))
        return await curator.marked(turn)
    original = await curator.original_of(turn)
    is_own = (await curator.store.read(of_episode, turn.seq)).retired
    await curator.store.write(curate.restore, (turn if is_own else original).seq, time.time())
    if (choice := await marks.written(original.id + CHOICE, params)) and choice.lesson.ended:
        await marks.mark(choice, params, lesson_marks.restore)
    return await curator.marked(turn)


async def restore(params: ShowParams, curator: Curator, book: Rules) -> Marked:
    """Put it in force, whatever ended it. Taking back the user's own mark may not be enough."""
    fields = asdict(params)
    marked = await retire(RetireParams(**fields, retired=False), curator, book)
    if rule := await book.named(params.id, params):
        is_over = rule.state in ("retired", "suggested")  # a pin would not outweigh a later rule
    elif named := await book.lessons.named(params.id, params):
        is_over = named.lesson.state != "in force"
    else:
        turn = await curator.turn_named(params.id, params)
        audience = await book.lessons.audience(turn, params)
        found = await curator.callers.memory.episodes([turn.seq], audience)
        is_over = not all(each.standing.holds for each in found)
    return await pin(PinParams(**fields), curator, book) if is_over else marked


async def successor_in(params: RetireParams, curator: Curator, book: Rules) -> str:
    if not params.by:
        return ""
    named = await book.lessons.named(params.by, params)
    return named.lesson.id if named else (await curator.turn_named(params.by, params)).id


async def mark_replaced(params: ReplacedParams, curator: Curator, book: Rules) -> Marked:
    """`retire` under its first name."""
    fields = {name: getattr(params, name) for name in ShowParams.__struct_fields__}
    return await retire(RetireParams(**fields, retired=params.replaced), curator, book)


async def disputes(params: DisputesParams, callers: Callers, store: Store) -> list[Disputed]:
    caller = await callers.identify(params)
    dataset, within = caller.settings.dataset, await scope_asked("", params.as_chat, caller, store)
    return [
        Disputed(
            id=memory.id,
            project=memory.project_name,
            text=one_line(f"{memory.prompt} {memory.answer}", PREVIEW_CHARS),
            verdict=verdict,
            words=one_line(objection.prompt, PREVIEW_CHARS),
            by=objection.id,
            time=iso_time(objection.time),
        )
        for *seqs, verdict in await store.read(curate.objections, dataset)
        if params.settled or verdict == "open"
        if len(found := await store.read(turns.load, seqs, with_steps=False)) == len(seqs)
        for memory, objection in [found]
        if within.ids is None or memory.project in within.ids
    ]


async def settle(params: SettleParams, curator: Curator) -> Marked:
    turn = await curator.turn_named(params.id, params)
    if not await curator.store.write(curate.settle, turn.seq, params.verdict, time.time()):
        raise UserError(f"memory {turn.id!r} is not disputed", "`cognee-memd disputes` lists those")
    return await curator.marked(turn)


async def settings_for(params: ShowParams, turn: Turn, callers: Callers) -> Settings:
    """As if called from the turn's repository, whose own redaction rules must apply."""
    return (await callers.identify(replace(params, cwd=turn.root or params.cwd))).settings


METHODS = {
    "pin": pin,
    "correct": correct,
    "retire": retire,
    "restore": restore,
    "mark_replaced": mark_replaced,
    "disputes": disputes,
    "disputes.settle": settle,
}
READ_DERIVED = tuple(METHODS.values())
