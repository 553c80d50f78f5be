"""Selects what a tool call is handed: the fix for its error, or what is known of its file."""

from collections.abc import Sequence

from msgspec.structs import replace

from cognee_memd.actions.shell_commands import files_read
from cognee_memd.codegraph.service import CodeGraph
from cognee_memd.domain.events import Step
from cognee_memd.episodes import occasions
from cognee_memd.episodes.derivation import clue
from cognee_memd.episodes.episode import Episode, Story
from cognee_memd.episodes.outlines import move_of
from cognee_memd.episodes.standing import outlasts_its_episode
from cognee_memd.episodes.tracing import Fix
from cognee_memd.memory import authors
from cognee_memd.memory.audience import Audience
from cognee_memd.recall import lessons
from cognee_memd.recall.entries import PREAMBLE, Block, Section, pack, plain, size
from cognee_memd.recall.moment import Moment
from cognee_memd.recall.writing import Recollection, as_episode
from cognee_memd.store import episodes

ERROR_CANDIDATES = 12
ERROR_SEEN = "This error has been seen before. Here is what fixed it then."
MAX_FILES_READ, FILE_CANDIDATES, FILE_DECISIONS = 3, 20, 3
GRAPH_CHARS, MAX_GRAPH_LINE_CHARS = 2_000, 600


async def after_failure(moment: Moment) -> Block | None:
    move = moment.event.step and move_of(moment.event.step)
    if not move or not (signature := move.signature):
        return None
    memory, audience, within = moment.memory, await moment.audience(), await moment.scope()
    where = audience.dataset, within.ids, signature
    seqs = await memory.store.read(episodes.failing_with, *where, ERROR_CANDIDATES)

    def helps(story: Story) -> bool:
        return bool(fixes_for(story, signature)) and not audience.remembers(story.turns[-1])

    found = await memory.episodes(seqs, audience, helps)
    # A fix that was rejected is no hint. One on another branch still is, with its label.
    fixed = [
        narrowed(each, signature)
        for each in found
        if each.standing.holds or each.standing.state == "elsewhere"
    ]
    fixed.sort(key=lambda e: (e.first.project != audience.project.id, not e.fixes[-1].passed))
    section = Section("error", head=[ERROR_SEEN, PREAMBLE])
    await add_unheard(section, [Recollection(e, "same error") for e in fixed[:1]], moment, audience)
    return pack("error", *await pitfalls(moment), section)


async def pitfalls(moment: Moment) -> list[Section]:
    """The lessons that quote this command's error."""
    if not (step := moment.event.step) or step.action != "shell":
        return []
    in_force = await moment.memory.lessons.in_force(moment.newcomer)
    quoting = occasions.with_error(in_force, step.output)
    return await lessons.at_action(quoting, moment, "same error")


def fixes_for(story: Story, signature: str) -> list[Fix]:
    """Empty unless one of them did more than run the same command again."""
    moves = (move for outline in story.outlines for move in outline.moves)
    lines = {move.error for move in moves if move.signature == signature}
    fixes = [f for f in story.fixes if lines & set(f.errors) and outlasts_its_episode(story, f)]
    failed = {attempt.command for attempt in story.attempts}
    return fixes if any(fix.changes or fix.passed not in failed for fix in fixes) else []


def narrowed(episode: Episode, signature: str) -> Episode:
    fixes = fixes_for(episode, signature)
    errors = {error for fix in fixes for error in fix.errors}
    attempts = [each for each in episode.attempts if each.error in errors]
    return replace(episode, fixes=fixes, attempts=attempts)


async def before_read(moment: Moment, graph: CodeGraph) -> Block | None:
    project, step, memory = moment.project, moment.event.step, moment.memory
    if not (step and graph.covers(project.root)):
        return None
    base = project.root if step.action == "read" else moment.event.cwd
    paths = [project.relative(path, base) for path in paths_read(step)]
    keys = {str(clue("file", "", project.root, path)): path for path in paths}
    audience = await moment.audience()
    seen = await memory.store.read(audience.seen, list(keys))
    new = dict([(key, path) for key, path in keys.items() if key not in seen][:MAX_FILES_READ])

    def tells(story: Story) -> bool:
        has_more = story.decision or story.reasons or story.fixes
        return bool(has_more) and not audience.remembers(story.turns[-1])

    lead, names = [], list(new.values())
    for path in new.values():
        described = await graph.describe(project.root, path, moment.settings.capture.denied_paths)
        lead += graph_lines(path, described or "", GRAPH_CHARS // len(new))
        names += await authors.former_names(memory.store, audience.dataset, project, path)
    chosen: dict[int, Recollection] = {}
    for name in names:
        where = audience.dataset, project.id, name
        seqs = await memory.store.read(episodes.touching, *where, FILE_CANDIDATES)
        for episode in (await memory.episodes(seqs, audience, tells))[:FILE_DECISIONS]:
            chosen[episode.key] = Recollection(episode, "changed this file", form="mention")
    section = Section("file", lead=lead)
    await add_unheard(section, list(chosen.values()), moment, audience)
    block = pack("file", section)
    return block and replace(block, keys=list(new))


async def add_unheard(
    section: Section, chosen: Sequence[Recollection], moment: Moment, audience: Audience
) -> None:
    """A mention or a passage does not tell the whole episode."""
    ids = [item.id for item in chosen]
    seen = await moment.memory.store.read(audience.seen, ids) if ids else {}
    for item in chosen:
        if seen.get(item.id) != "full":
            section.add(as_episode(item, moment.project))


def paths_read(step: Step) -> list[str]:
    if step.action == "shell":
        return files_read(step.input)
    return step.files if step.action == "read" else []


def graph_lines(path: str, description: str, room: int) -> list[str]:
    lines = [f"Code graph of {plain(path, 200)}, as data:"] if description else []
    for line in description.splitlines():
        lines.append(f"  {plain(line, MAX_GRAPH_LINE_CHARS)}")
        if sum(map(size, lines)) > room:
            return lines[:-1]
    return lines
