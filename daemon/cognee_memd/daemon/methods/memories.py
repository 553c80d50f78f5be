"""`show` and `remember`."""

import time
from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from cognee_memd.base.display import iso_time
from cognee_memd.base.errors import UserError
from cognee_memd.base.project import Project
from cognee_memd.capture.scrub import MAX_TEXT_CHARS, in_chat, scrub_name, scrub_text
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon import notices
from cognee_memd.daemon.learning import Learning
from cognee_memd.daemon.methods.callers import Caller, Callers, session_named
from cognee_memd.daemon.methods.curator import Curator, unknown
from cognee_memd.daemon.methods.lesson_marks import LessonMarks
from cognee_memd.daemon.methods.lessons import LessonJson, with_history
from cognee_memd.daemon.methods.rules import Rules, check_length
from cognee_memd.domain.events import Saying, Step
from cognee_memd.domain.lessons import CHOICE, Kind, Writer
from cognee_memd.domain.marks import Marks, Standing
from cognee_memd.domain.records import Origin
from cognee_memd.domain.rules import Scope
from cognee_memd.domain.turns import AGENTS_NOTE, MemoryKind, Turn, make_id
from cognee_memd.lessons.check import Failed
from cognee_memd.lessons.merging import Merged
from cognee_memd.lessons.reply import Cited, Draft
from cognee_memd.memory.choices import standing_of
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import browse, curate, sessions, statements, syncs, turns
from cognee_memd.store.database import Store


class ShowParams(CallerParams, kw_only=True):
    id: str


class Shown(Struct, kw_only=True):
    id: str
    session: str
    time: str
    project: str
    dataset: str
    host: str = ""
    kind: MemoryKind = "chat"
    branch: str = ""
    prompt: str = ""
    answer: str = ""
    steps: list[dict[str, object]] = []
    sayings: list[dict[str, object]] = []
    taken_back: bool = False
    theirs: bool = False  # it came in someone else's export
    pinned: bool = False
    replaced: bool = False
    correction: str = ""
    corrected_by_agent: bool = False
    replaced_by: str = ""
    dispute: str = ""  # the user's words against it
    follows: str = ""  # the memory that it retold, if the marks are that one's
    source: str = "local"
    standing: Standing = Standing()
    lesson: LessonJson | None = None  # if the id names one; the rest is then a turn that it quotes


class RememberParams(CallerParams, kw_only=True):
    text: str
    replaces: str = ""  # the id of a memory that then no longer holds
    rule: bool = False
    by_agent: bool = False  # the words are an agent's
    # With any of these it is a lesson: see domain/lessons.py.
    kind: Kind | None = None
    reason: str = ""
    quotes: tuple[str, ...] = ()  # the words that it relies on
    when: tuple[str, ...] = ()
    files: tuple[str, ...] = ()
    weight: Annotated[int, Meta(ge=1, le=3)] | None = None
    scope: Scope | None = None

    @property
    def draft(self) -> Draft | None:
        fields = self.kind, self.quotes, self.when, self.files, self.weight, self.scope
        if not any(fields):
            return None
        return Draft(
            kind="rule" if self.rule else self.kind or "decision",
            statement=self.text,
            reason=self.reason,
            quotes=[Cited(text) for text in self.quotes or [self.text]],
            weight=self.weight or 2,
            when=list(self.when),
            files=list(self.files),
            scope=self.scope,
            replaces=self.replaces if self.quotes else "",
        )


class Remembered(Struct, omit_defaults=True):
    id: str
    dataset: str
    rule: str = ""  # "in force", or "suggested" if the words are an agent's
    check: str = ""  # why it is only a note or a suggestion
    message: str = ""  # these two as in `Outcome`
    also: list[str] = []


class TurnsParams(CallerParams, kw_only=True):
    session: str


async def show(params: ShowParams, remote: Remote, marks: LessonMarks) -> Shown:
    named = await marks.named(params.id, params)
    of_turn = replace(params, id=named.turn.id) if named else params
    shown = await show_turn(of_turn, marks.callers, marks.store, remote)
    if named is None:
        return shown
    lesson = named.lesson
    shown = replace(shown, lesson=await with_history(lesson, shown.dataset, marks))
    if named.is_derived_rule:
        return shown
    if lesson.id.endswith(CHOICE):  # it has its episode's standing
        return replace(shown, id=lesson.id)
    return replace(
        shown,
        id=lesson.id,
        pinned=lesson.pinned,
        replaced=lesson.state in ("retired", "replaced"),
        replaced_by=lesson.replaced_by,
        correction=lesson.statement * lesson.corrected,
        standing=standing_of(lesson),
    )


async def show_turn(params: ShowParams, callers: Callers, store: Store, remote: Remote) -> Shown:
    caller = await callers.identify(params)
    settings = caller.settings
    seq = await store.read(turns.find, params.id, settings.dataset)
    seq = seq or await store.read(statements.turn_stating, params.id, settings.dataset)
    for turn in await store.read(turns.load, [seq] if seq else []):
        for episode in await callers.memory.episodes([turn.seq], caller.by_id):
            return replace(memory_of(turn, episode.marks), standing=episode.standing)
    if await store.read(turns.was_forgotten, params.id):
        raise UserError(f"memory {params.id!r} has been forgotten")
    for hit in await remote.find([params.id], settings) if settings.server else []:
        return Shown(
            id=hit.id,
            session=hit.session,
            time=iso_time(hit.time),
            project=hit.project,
            dataset=settings.dataset,
            answer=hit.text,
            source="server",
        )
    raise unknown([params.id])


def memory_of(turn: Turn, marks: Marks | None = None) -> Shown:
    marks = marks or turn.marks
    return Shown(
        id=turn.id,
        session=turn.session,
        time=iso_time(turn.time),
        project=turn.project_name,
        dataset=turn.dataset,
        host=turn.host,
        kind=turn.kind,
        branch=turn.branch,
        prompt=turn.prompt,
        answer=turn.answer,
        steps=[describe_step(step) for step in turn.steps],
        sayings=[describe_saying(saying) for saying in turn.sayings],
        taken_back=turn.taken_back,
        theirs=turn.theirs,
        pinned=marks.pinned,
        replaced=marks.retired,
        correction=marks.correction,
        corrected_by_agent=marks.corrected_by_agent,
        replaced_by=marks.replaced_by,
        dispute=marks.dispute,
        follows=marks.source,
    )


def describe_step(step: Step) -> dict[str, object]:
    fields = ("tool", "action", "input", "output", "ok", "refused", "files")
    return {name: getattr(step, name) for name in fields}


def describe_saying(saying: Saying) -> dict[str, object]:
    return asdict(saying) | {"label": saying.label}


async def remember(
    params: RememberParams, remote: Remote, curator: Curator, book: Rules, learning: Learning
) -> Remembered:
    """A lesson if its quotations bear it out. If not, a note, so that nothing is lost."""
    caller, draft = await book.callers.identify(params), params.draft
    settings, chat = caller.settings, caller.session
    settings = in_chat(settings, chat.name) if chat and params.by_agent else settings
    is_rule = params.rule or params.kind == "rule"
    reason = scrub_text(params.reason, settings.redactor).strip()
    note = replace(params, rule=is_rule)
    if reason and params.text.strip():
        note = replace(note, text=f"{params.text.rstrip()} Reason: {reason}")

    if draft and not (params.by_agent or params.quotes):  # the user's note bears itself out
        check_length(params.text)
        check_length(reason)
        saved = await save_note(replace(note, rule=False), caller, remote, curator, book)
        draft = replace(draft, quotes=[Cited(params.text, saved.id)])
        (result,) = await learning.take([draft], settings, "user")
        return saved if isinstance(result, Failed) else told(result, saved.dataset)
    failure = ""
    if draft and (params.quotes or not params.replaces):  # or else the user has said yes to a note
        writer: Writer = "agent" if params.by_agent else "user"
        result = await learning.remember(draft, settings, writer, caller.project.id, chat)
        if not isinstance(result, Failed):
            answer = told(result, settings.dataset)
            if draft.replaces and result.lesson.replaces != draft.replaces and not result.waits:
                answer.check = "it replaced nothing: for that, call again without quotes"
            return answer
        failure = f"{result}. It was saved as a {'suggestion' if is_rule else 'note'}"
        # No yes was asked for: with quotations, the check stands in for it.
        note = replace(note, replaces="") if params.quotes else note
    saved = await save_note(note, caller, remote, curator, book, doubted=bool(params.quotes))
    if saved.rule != "in force":
        return replace(saved, check=failure)
    if chat and params.by_agent:
        text = scrub_text(params.text, settings.redactor)
        book.callers.asks.of(chat.name).news[saved.id] = notices.saved_rule(saved.id, text)
    return saved


def told(merged: Merged, dataset: str) -> Remembered:
    lesson = merged.lesson
    check = merged.waits and f"it waits for the user's yes, because {merged.waits}"
    return Remembered(lesson.id, dataset, lesson.state if lesson.kind == "rule" else "", check)


async def save_in(
    project_id: str, params: RememberParams, remote: Remote, curator: Curator, book: Rules
) -> Remembered:
    """In the project that is named, even if its folder has gone or holds another by now."""
    params = replace(params, replaces="") if params.quotes else params  # it has had no yes
    dataset = (await book.callers.identify(params)).settings.dataset
    project = await stored_project(project_id, dataset, book.store)
    # From its folder, so that its own redaction rules apply.
    caller = await book.callers.identify(replace(params, cwd=project.root or params.cwd))
    if caller.project.id != project.id:
        caller = replace(caller, project=project)
    caller = replace(caller, settings=replace(caller.settings, dataset=dataset))
    return await save_note(params, caller, remote, curator, book)


async def stored_project(id: str, dataset: str, store: Store) -> Project:
    if project := await store.read(browse.find, dataset, id):
        return project
    raise UserError(f"the dataset {dataset!r} has no project {id!r}", "choose another project")


def check_note(text: str) -> None:
    if len(text) > MAX_TEXT_CHARS:
        raise UserError(f"the note is over {MAX_TEXT_CHARS:,} characters", "split it up")


async def save_note(
    params: RememberParams,
    caller: Caller,
    remote: Remote,
    curator: Curator,
    book: Rules,
    doubted: bool = False,
) -> Remembered:
    store, settings, now = curator.store, caller.settings, time.time()
    settings.require_readable_rules()
    check_note(params.text)
    if not (text := scrub_text(params.text, settings.redactor).strip()):
        raise UserError("there is nothing to remember", "give the decision and its reason")
    project = replace(caller.project, branch=scrub_name(caller.project.branch, settings.redactor))
    host = AGENTS_NOTE if params.by_agent else curate.NOTE_HOST
    origin = Origin(host=host, dataset=settings.dataset, server=settings.server, project=project)
    written = await book.lessons.written(params.replaces, params)
    replaces = "" if written else params.replaces
    old_rule = await book.named(replaces, params) if replaces else None
    is_memory = replaces and not (old_rule and not old_rule.is_note)
    old = await curator.turn_named(params.replaces, params) if is_memory else None
    id = make_id(curate.NOTE_HOST, f"{now}{text}")
    rule = None
    # A call that replaces something has passed the user.
    if params.rule or old_rule or (written and written.lesson.kind == "rule"):
        rule = await book.saving(id, text, params, params.by_agent, accepted=bool(params.replaces))
        rule = replace(rule, state="suggested") if doubted else rule
    session = await store.write(curate.add_note, id, text, origin, now, rule)
    if written:
        await book.lessons.retire(written, params, id)
    if old_rule:
        await book.retire(old_rule)
    if old:
        await curator.retire(old, id)
    remote.notice(session, settings)
    if settings.server:
        await store.write(syncs.queue, session, "manual", now)
    return Remembered(id, settings.dataset, rule.state if rule else "")


async def session_turns(params: TurnsParams, store: Store) -> list[str]:
    name = (await session_named(params.session, store)).name
    seqs = [
        seq
        for session in await store.read(sessions.named, name)
        for seq in await store.read(turns.in_session, session.seq)
    ]
    return [turn.id for turn in await store.read(turns.load, seqs, with_steps=False)]


READ_DERIVED = (show, remember)
METHODS = {"show": show, "remember": remember, "session.turns": session_turns}
