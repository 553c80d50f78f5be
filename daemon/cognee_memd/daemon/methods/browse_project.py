"""`browse.*` for a project's page: what its agents believe, and the notes that are added there."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import replace

from cognee_memd.base.display import iso_time
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.methods import memories
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.curator import Curator
from cognee_memd.daemon.methods.history import MAX_LISTED
from cognee_memd.daemon.methods.lessons import beside_written
from cognee_memd.daemon.methods.memories import Remembered, RememberParams, stored_project
from cognee_memd.daemon.methods.proposals import Waiting, waiting_in
from cognee_memd.daemon.methods.rules import Listed, Rules, stated
from cognee_memd.domain.lessons import Lesson
from cognee_memd.domain.marks import Standing
from cognee_memd.episodes.episode import Episode, EpisodeJson
from cognee_memd.episodes.work import Work
from cognee_memd.memory.choices import deciding_turn
from cognee_memd.memory.episodes import Memory, deciding_turns, is_listed
from cognee_memd.memory.work import on_branch
from cognee_memd.recall.at_start import PINNED
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import browse, episodes
from cognee_memd.store.browse import Preview
from cognee_memd.store.database import Store

DECISIONS_READ = 30


class ProjectParams(CallerParams, kw_only=True):
    project: str = ""  # if empty, the caller's, or else the one that was worked in last
    depth: Annotated[int, Meta(ge=1, le=MAX_LISTED)] = DECISIONS_READ


class NoteParams(RememberParams, kw_only=True):
    project: str


class PinsParams(CallerParams, kw_only=True):
    ids: list[str]


class Belief(Struct, kw_only=True):
    """An episode, cut down to what was settled in it and why."""

    id: str
    turns: list[str]
    said_in: str  # the turn that has the words
    time: str
    kind: str
    title: str
    reason: str
    by: str
    files: list[str]
    pinned: bool
    correction: str
    corrected_by_agent: bool
    standing: Standing


class StatedRule(Struct):
    rule: Listed
    turns: list[str]  # all in which it was said


class ProjectPage(Struct, kw_only=True):
    id: str
    name: str
    root: str
    rules: list[StatedRule]
    decisions: list[Belief]  # newest first, whatever their standing
    disputed: list[Belief]
    proposals: list[Waiting]
    work: list[Work]
    depth: int
    has_older: bool
    deeper: int | None  # the next depth to ask for, if there is one


class Pins(Struct):
    """Of the projects that some turns are in."""

    most: int  # that a brief is sure to consider
    briefed: list[str]
    first_left_out: list[Preview]


async def project_page(
    params: ProjectParams, callers: Callers, store: Store, memory: Memory
) -> ProjectPage | None:
    """None if the dataset has no project."""
    caller = await callers.identify(params)
    dataset = caller.settings.dataset
    if params.project:
        project = await stored_project(params.project, dataset, store)
    elif not (usual := await store.read(browse.usual, dataset, caller.project.id)):
        return None
    else:
        project = usual
    if project.id == caller.project.id:  # the code is read in the caller's own working tree
        project = caller.project
    caller = replace(caller, project=project)

    audience = caller.audience
    rules = [StatedRule(*each) for each in await stated(audience, memory, unlikely=False)]
    seqs = await store.read(deciding_turns, audience, *[params.depth + 1] * 2)
    has_older = len(seqs) > params.depth
    decided = await memory.episodes(seqs[: params.depth], audience)
    objected_to = await store.read(browse.disputed, dataset, project.id)
    disputed = await memory.episodes(objected_to, audience)
    saved_as_rules = {each.rule.id for each in rules}
    listed = [each for each in decided if is_listed(each) and each.id not in saved_as_rules]
    own, written = await beside_written(listed, audience, memory)
    decisions = [replace(belief_of(episode), id=id) for episode, id in own]
    decisions += [written_belief(*each) for each in written]
    work = await store.read(on_branch, audience, "")
    return ProjectPage(
        id=project.id,
        name=project.name,
        root=project.root,
        rules=rules,
        decisions=sorted(decisions, key=lambda each: each.time, reverse=True),
        disputed=[belief_of(each) for each in disputed if each.standing.state == "disputed"],
        proposals=await waiting_in(store, dataset, project.id),
        work=[each for each in work if each.unfinished],
        depth=params.depth,
        has_older=has_older,
        deeper=min(3 * params.depth, MAX_LISTED) if params.depth < MAX_LISTED else None,
    )


def belief_of(episode: Episode) -> Belief:
    said_in = deciding_turn(episode)
    return Belief(
        id=episode.id,
        turns=[turn.id for turn in episode.turns],
        said_in=said_in.id,
        time=iso_time(said_in.time),
        kind=episode.first.kind,
        title=episode.title,
        reason=episode.decision_reason if episode.decision else episode.outcome,
        by=episode.decided_by,
        files=[file.path for file in episode.files],
        pinned=episode.marks.pinned,
        correction=episode.marks.correction,
        corrected_by_agent=episode.marks.corrected_by_agent,
        standing=episode.standing,
    )


def written_belief(lesson: Lesson, shown: EpisodeJson) -> Belief:
    return Belief(
        id=lesson.id,
        turns=lesson.turns,
        said_in=lesson.turns[-1],
        time=shown.time,
        kind="lesson",
        title=lesson.statement,
        reason=lesson.reason,
        by=lesson.writer,
        files=lesson.files,
        pinned=lesson.pinned,
        correction=shown.correction,
        corrected_by_agent=shown.corrected_by_agent,
        standing=shown.standing,
    )


async def remember(params: NoteParams, remote: Remote, curator: Curator, book: Rules) -> Remembered:
    return await memories.save_in(params.project, params, remote, curator, book)


async def pins(params: PinsParams, callers: Callers, store: Store) -> Pins:
    dataset = (await callers.identify(params)).settings.dataset
    named = await store.read(browse.previews_by_id, dataset, params.ids)
    found = Pins(PINNED, [], [])
    for project in {turn.project_id for turn in named.values()}:
        seqs = await store.read(episodes.pinned, dataset, project, PINNED + 1)
        newest = list((await store.read(browse.previews, seqs)).values())
        found.briefed += [turn.id for turn in newest[:PINNED]]
        found.first_left_out += newest[PINNED:]
    return found


READ_DERIVED = (project_page, remember)
METHODS = {"browse.project": project_page, "browse.remember": remember, "browse.pins": pins}
