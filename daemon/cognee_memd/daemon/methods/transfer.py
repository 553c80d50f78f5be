"""`import` and `export`, a batch or a page to a call."""

import os
from pathlib import Path
from typing import Annotated

import anyio
from msgspec import Meta, Struct
from msgspec.structs import replace

from cognee_memd.base.errors import UserError
from cognee_memd.base.git import user_name
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.state import StateFolder
from cognee_memd.capture.recorder import Recorder
from cognee_memd.capture.scrub import trees_visited
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.daemon.methods.callers import Caller, Callers
from cognee_memd.daemon.methods.forget import ForgetParams, Forgetter
from cognee_memd.daemon.projects import Projects
from cognee_memd.domain.export_lines import (
    MAX_BATCH,
    Kind,
    LessonLine,
    Line,
    Outcome,
    Tombstone,
    TurnLine,
)
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.turns import RULE_FILES
from cognee_memd.episodes.episode import EpisodeJson
from cognee_memd.rpc.messages import CallerParams, Params
from cognee_memd.search.ranking import Progress, Ranker
from cognee_memd.settings import Launches
from cognee_memd.settings.values import check_dataset
from cognee_memd.store import derivations, episodes, transfer
from cognee_memd.store.database import Store
from cognee_memd.store.derivations import Urgency
from cognee_memd.transfer import KINDS, TRANSCRIPTS, lessons
from cognee_memd.transfer.screening import Screen

DERIVING_SECONDS = 120.0
AHEAD_TURNS = 500  # how far storing may get ahead of deriving
Roots = tuple[str, ...]  # a turn's own working tree, then the others that it changed


class ImportParams(CallerParams, kw_only=True):
    kind: Kind
    lines: Annotated[list[Line], Meta(max_length=MAX_BATCH)]
    mine: bool = False  # an export or a rule file is the user's own. Any other always is.
    yes: bool = False  # delete the turns that it records as forgotten
    revive: tuple[str, ...] = ()  # ids of forgotten turns to bring back, or "all"
    more: bool = False  # another batch follows, so this one need not be searchable yet

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.kind not in KINDS:
            raise ValueError(f"`kind` must be one of {', '.join(KINDS)}")
        if (self.yes or self.revive) and not self.mine:
            raise ValueError("`yes` and `revive` need `mine`")

    @property
    def terms(self) -> transfer.Terms:
        mine = self.mine or self.kind != "export"
        return transfer.Terms(self.kind, self.dataset, mine, self.yes, self.revive)


class Imported(Struct):
    outcomes: list[Outcome]  # one for each line
    faults: dict[int, str]  # why a line was refused, by its place in the batch
    datasets: list[str]
    pending: list[str]  # what a server has yet to delete, in words


class AfterLesson(Struct):
    lesson: int


Cursor = tuple[str, str] | int | AfterLesson  # the last tombstone, turn or lesson that was sent


class ExportParams(CallerParams, kw_only=True):
    after: Cursor = ("", "")


class Page(Struct):
    lines: list[Line]
    after: Cursor | None  # None: that was all


class Decisions(Struct):
    project: str
    episodes: list[EpisodeJson]
    lessons: list[Lesson]


class KnownParams(CallerParams, kw_only=True):
    ids: list[str]


async def import_lines(
    params: ImportParams,
    callers: Callers,
    forgetter: Forgetter,
    store: Store,
    state: StateFolder,
    launches: Launches,
    recorder: Recorder,
    deriver: Deriver,
) -> Imported:
    caller = await callers.identify(params)
    if params.mine and await callers.agents_chat(params) is not None:
        raise UserError(
            "only the user can say that a file is their own, and an agent asked for this",
            "ask them to run the command in a terminal, or import it as someone else's",
        )
    if params.more:
        deriver.backlog.workers.start()
    if params.kind in TRANSCRIPTS:
        await recorder.drain()  # the same turns may be waiting in the spool
        params = replace(params, lines=await on_disk(with_visits, params.lines))
    screens = await on_disk(screens_for, caller, params, launches)
    clean, faults = await anyio.to_thread.run_sync(screen_all, screens, params)
    outcomes: dict[int, Outcome] = dict.fromkeys(faults, "refused")

    tombstones = {at: line for at, line in clean.items() if isinstance(line, Tombstone)}
    pending = []
    if tombstones:
        await until_derived(deriver)  # forgetting looks for copies in what earlier batches brought
        pending = await bury(params, tombstones, outcomes, forgetter, store)

    turns = {
        at: transfer.Arrival(line, original)
        for at, line in clean.items()
        if isinstance(line, TurnLine)
        and isinstance(original := params.lines[at], TurnLine)
        and not started_by_us(line, state)
    }
    arrivals = list(turns.values())
    done: list[Outcome] = []
    while len(done) < len(arrivals):
        done += await store.write(transfer.add_some, arrivals[len(done) :], params.terms)
    if params.kind == RULE_FILES:
        notes = [arrival.line for arrival in arrivals]
        done = await store.write(lessons.lay_down, notes, done, params.dataset, params.mine)
    await callers.projects.catch_up()
    may_go_on = (
        params.more
        and not any(isinstance(line, LessonLine) for line in clean.values())
        and not await store.read(derivations.more_wait_than, AHEAD_TURNS, Urgency.IMPORTED)
    )
    if not may_go_on:
        await until_derived(deriver)
    for at, (line, _), outcome in zip(turns, arrivals, done, strict=True):
        outcomes[at] = outcome
        if outcome == "refused":
            faults[at] = (
                f"the dataset already has other content under the id {line.id!r}, and keeps it;"
                " give this turn a new id, or import it with another --dataset"
            )
    for at, lesson in clean.items():
        if isinstance(lesson, LessonLine):
            outcomes[at] = await lessons.bring_in(store, lesson, params.terms)
    datasets = sorted({params.dataset or line.dataset for line in clean.values()})
    return Imported(
        [outcomes.get(at, "empty") for at in range(len(params.lines))], faults, datasets, pending
    )


async def until_derived(deriver: Deriver) -> None:
    if not await deriver.caught_up(DERIVING_SECONDS, Urgency.IMPORTED):
        raise UserError("the turns are stored, but not yet searchable", "see `cognee-memd status`")


def started_by_us(turn: TurnLine, state: StateFolder) -> bool:
    """Our own children work inside the state folder."""
    return bool(turn.cwd) and Path(turn.cwd).is_relative_to(state.path.resolve())


def with_visits(lines: list[Line]) -> list[Line]:
    return [
        replace(line, visited=trees_visited(line.steps, line.cwd, line.project))
        if isinstance(line, TurnLine)
        else line
        for line in lines
    ]


def roots_of(line: Line) -> Roots:
    trees = [line.project, *line.visited] if isinstance(line, TurnLine) else []
    return tuple(tree.root for tree in trees)


def screens_for(caller: Caller, params: ImportParams, launches: Launches) -> dict[Roots, Screen]:
    """A project that is on this machine has its own rules and dataset."""
    screens: dict[Roots, Screen] = {(): Screen(caller.settings, params.kind)}
    for roots in set(map(roots_of, params.lines)) - {(), (caller.project.root,)}:
        if present := list(filter(os.path.isdir, roots)):
            own = roots[0] if roots[0] in present else caller.project.root
            screens[roots] = Screen(
                launches.resolve(params.env, own, visiting=present), params.kind
            )
    return screens


def screen_all(
    screens: dict[Roots, Screen], params: ImportParams
) -> tuple[dict[int, Line], dict[int, str]]:
    clean: dict[int, Line] = {}
    faults = {}
    screens[()].settings.require_readable_rules()
    for at, line in enumerate(params.lines):
        screen = screens.get(roots_of(line), screens[()])
        try:
            named = [line.dataset, params.dataset]
            if isinstance(line, Tombstone):  # a turn keeps its own until it has met the tombstones
                named.reverse()
            dataset = check_dataset(next(filter(None, named), screen.settings.dataset))
            clean[at] = replace(screen.line(line), dataset=dataset)
        except UserError as error:
            faults[at] = str(error)
    return clean, faults


async def bury(
    params: ImportParams,
    tombstones: dict[int, Tombstone],
    outcomes: dict[int, Outcome],
    forgetter: Forgetter,
    store: Store,
) -> list[str]:
    stored = await store.write(transfer.add_tombstones, list(tombstones.values()), params.terms)
    outcomes.update(zip(tombstones, stored, strict=True))
    doomed: dict[str, list[str]] = {}
    for at, tombstone in tombstones.items():
        if outcomes[at] == "deleted":
            doomed.setdefault(tombstone.dataset, []).append(tombstone.id)
    pending = []
    for dataset, ids in doomed.items():
        asked = ForgetParams(env=params.env, cwd=params.cwd, dataset=dataset, ids=ids)
        pending += (await forgetter.forget(asked)).pending
    return pending


async def progress(params: Params, ranker: Ranker) -> Progress:
    return await ranker.progress()


async def export(
    params: ExportParams, store: Store, recorder: Recorder, projects: Projects
) -> Page:
    """Tombstones come first, so that an import cut short brings nothing forgotten back."""
    dataset = params.dataset and check_dataset(params.dataset)
    if isinstance(params.after, AfterLesson):
        author = await on_disk(user_name, params.cwd)
        lines, after = await store.read(
            transfer.lessons_after, params.after.lesson, dataset, author
        )
        return Page(lines, AfterLesson(after) if lines else None)
    if isinstance(params.after, int):
        lines, after = await store.read(transfer.turns_after, params.after, dataset)
        return Page(lines, AfterLesson(0) if after == params.after else after)
    if not params.after[0]:
        await recorder.drain()
        await projects.catch_up()
    found = await store.read(transfer.tombstones_after, params.after, dataset)
    return Page(list(found), (found[-1].id, found[-1].dataset) if found else 0)


async def decisions(params: CallerParams, callers: Callers, store: Store) -> Decisions:
    caller = await callers.identify(params)
    settings, project = caller.settings, caller.project
    seqs = await store.read(episodes.recent_decisions, settings.dataset, project.id, -1)
    found = await callers.memory.episodes(seqs, caller.audience)
    # The records are committed to this branch, so they leave out what was decided on another.
    own = [each for each in found if each.decision and each.standing.state != "elsewhere"]
    listed = await callers.memory.lessons.listed(caller.audience)
    written = [each for each in listed if lessons.makes_a_record(each)]
    retold = {turn for lesson in written for turn in lesson.turns}
    rest = [each for each in own if retold.isdisjoint(turn.id for turn in each.turns)]
    return Decisions(project.name, [each.as_json() for each in rest], written)


async def known(params: KnownParams, callers: Callers, store: Store) -> list[str]:
    caller = await callers.identify(params)
    scope = caller.settings.dataset, caller.project.id
    return await store.read(transfer.known_ids, params.ids, *scope)


READ_DERIVED = (decisions,)
METHODS = {
    "import": import_lines,
    "import.progress": progress,
    "export": export,
    "export.decisions": decisions,
    "export.known": known,
}
