"""Finds the reasons for the lines that a call takes out: a chat's, or else a commit's."""

import os
from collections import Counter
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

import anyio

from cognee_memd.actions.code_lines import bare, is_telling
from cognee_memd.actions.edits import Edit, edits_of, written_by
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import Project, other_repositories
from cognee_memd.domain.events import Passage, Step
from cognee_memd.domain.marks import correction_label
from cognee_memd.domain.turns import AGENTS_NOTE, Turn
from cognee_memd.episodes import explanations
from cognee_memd.episodes.derivation import digest
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.explanations import Said
from cognee_memd.memory import authors, patches
from cognee_memd.memory.authors import Writing
from cognee_memd.memory.patches import Patch
from cognee_memd.recall.entries import Entry, day, tag
from cognee_memd.recall.moment import Moment
from cognee_memd.store import index, projects, turns
from cognee_memd.store.injections import Injected

MAX_FILES = 8
MAX_TURNS = 4  # that are asked for a reason, for one call
MAX_LINES = 20  # of each
MAX_CODE_CHARS = 80
MAX_QUOTE_CHARS = 460
GIT_SECONDS = 0.2  # what git says later is kept for the next edit


class Target(NamedTuple):
    """A file that a call takes lines out of."""

    tree: Project
    path: str
    edit: Edit
    lines: list[str] | None  # the file before the call, if that can still be read


class History(NamedTuple):
    """The commits that changed a file, newest first, and the reasons of each."""

    target: Target
    commits: list[Turn]
    reasons: dict[int, list[Said]]


async def reasons_against(moment: Moment, call: Step) -> list[Entry]:
    """For the lines that the call takes out.

    A line belongs to the last turn that wrote it, unless that only put it back and gave no reason.
    """
    memory, here, has_run = moment.memory, moment.project, moment.event.kind == "tool"
    found = await on_disk(targets, call, moment.event.cwd, here, has_run)
    if any(target.tree != here for target in found):
        within = await moment.scope()
        found = [each for each in found if await memory.store.read(within.covers, each.tree, here)]
    if not found:
        return []
    pairs, history = await memory.store.read(authors_of, moment.session.dataset, here, found)
    writings = await on_disk(undone, pairs) if pairs else []
    entries = await from_chats(moment, writings) if writings else []
    if history and not entries:
        with anyio.move_on_after(GIT_SECONDS):
            entries = await from_commits(moment, history, writings)
    return entries


async def from_chats(moment: Moment, writings: Sequence[Writing]) -> list[Entry]:
    memory, audience, has_run = moment.memory, await moment.audience(), moment.event.kind == "tool"
    by_turn: dict[int, dict[str, str]] = {}
    removed: dict[str, list[str]] = {}
    claimed: set[tuple[str, str]] = set()
    for writing in writings:
        lines = [line for line in writing.lines if (writing.path, bare([line])) not in claimed]
        removed.setdefault(writing.path, []).extend(lines)
        claimed |= claimed_by(writing)
        if lines and not audience.remembers(writing.turn):
            by_turn.setdefault(writing.turn.seq, {}).update(dict.fromkeys(lines, writing.path))
    # What counts is how they stood before the call.
    judged = await memory.by_turn(
        [*by_turn][:MAX_TURNS], audience, None, removed if has_run else {}
    )
    entries: list[Entry] = []
    explained: set[tuple[str, str]] = set()
    for seq, episode in judged.items():
        paths = dict(each for each in by_turn[seq].items() if each not in explained)
        is_asked = paths and episode.standing.holds
        if is_asked and (entry := await memory.store.read(explain, seq, episode, paths)):
            entries.append(entry)
            explained.update(paths.items())
    return entries


def claimed_by(writing: Writing) -> set[tuple[str, str]]:
    codes = {bare([line]) for line in writing.lines} - writing.put_back
    return {(writing.path, code) for code in codes}


async def from_commits(
    moment: Moment, history: Sequence[History], of_chats: Sequence[Writing]
) -> list[Entry]:
    """For the lines that no chat wrote."""
    if not (tied := await on_disk(committed, history, of_chats)):
        return []
    seqs = [said.turn for _, _, said in tied]
    removed = {path: [line] for path, line, _ in tied} if moment.event.kind == "tool" else {}
    judged = await moment.memory.by_turn(seqs, await moment.audience(), None, removed)
    return [
        reason_entry(episode, path, line, said)
        for path, line, said in tied
        if (episode := judged.get(said.turn)) and episode.standing.holds
    ]


def committed(
    history: Sequence[History], of_chats: Sequence[Writing]
) -> list[tuple[str, str, Said]]:
    """Each file and line with its reason. A line belongs to its last commit. It blocks."""
    found = []
    taken = {line for each in of_chats for line in claimed_by(each)}
    for target, commits, reasons in history:
        codes = {bare([line]) for line in target.edit.removed[: authors.MAX_SOUGHT_LINES]}
        codes = {code for code in codes if is_telling(code) and (target.path, code) not in taken}
        for patch in patches.patches(target.tree.root, target.path, commits) if codes else []:
            lines = only_here(added_by(patch, target.path, codes), target)
            codes -= {bare([line]) for line in lines}
            said = reasons[patch.turn.seq]
            if lines and (tied := explanations.best(lines, patch.edits, said, patch.is_whole)):
                found.append((target.path, *tied))
    return found[:MAX_TURNS]


def added_by(patch: Patch, path: str, codes: set[str]) -> list[str]:
    added = (line for edit in patch.edits if edit.path == path for line in edit.added)
    return [line for line in added if bare([line]) in codes]


def only_here(lines: list[str], target: Target) -> list[str]:
    """Of a line that stays elsewhere in the file, the commit may have written the other."""
    if not (lines and target.lines):
        return lines[:MAX_LINES]
    held, old = Counter(bare([line]) for line in target.lines), bare(target.edit.old)
    return [each for each in lines if held[code := bare([each])] <= old.count(code)][:MAX_LINES]


def targets(step: Step, cwd: str, here: Project, has_run: bool) -> list[Target]:
    """It blocks."""
    found = []
    for edit in edits_of(step)[:MAX_FILES]:
        if not (edit.whole or edit.script or edit.removed):
            continue
        whole = os.path.normpath(os.path.join(cwd, edit.path))
        tree = next(iter(other_repositories({os.path.dirname(whole)}, here)), here)
        lines = authors.lines_of(whole)
        if has_run and not (edit.whole and not edit.new and os.path.lexists(whole)):
            found.append(Target(tree, tree.relative(whole, cwd), edit, None))
        elif not has_run and lines is not None:
            found.append(Target(tree, tree.relative(whole, cwd), edit.on(lines), lines))
    return found


def authors_of(
    db: Connection, dataset: str, here: Project, found: Sequence[Target]
) -> tuple[list[tuple[Target, Writing]], list[History]]:
    """Git is asked only about a file of which some commit gives a reason."""
    pairs, history = [], []
    for target in found:
        project = here.id if target.tree == here else projects.look_up(db, target.tree).id
        removed = None if target.edit.whole else target.edit.removed
        written = authors.of_lines(db, dataset, project, target.path, removed)
        commits = patches.commits_of(db, dataset, project, target.path)
        if written and (commits or len(written) > 1):  # else nobody wrote it before
            written[:MAX_TURNS] = [authors.with_put_back(db, each) for each in written[:MAX_TURNS]]
        pairs += [(target, writing) for writing in written]
        if commits:
            loaded = index.load_passages(db, [turn.seq for turn in commits], "")
            reasons = {
                seq: explanations.of_commit(seq, loaded[seq].passages) if seq in loaded else []
                for seq in (turn.seq for turn in commits)
            }
            history += [History(target, commits, reasons)] * any(reasons.values())
    return pairs, history


def undone(pairs: Sequence[tuple[Target, Writing]]) -> list[Writing]:
    """Those lines that the call really takes out, by what the files hold. It blocks."""
    found, texts = [], {}
    for target, writing in pairs:
        edit = target.edit
        if id(target) not in texts:
            texts[id(target)] = bare(target.lines or edit.old), bare(edit.new), bare(edit.old)
        held, new, old = texts[id(target)]
        if writing.path != target.path and not authors.has_moved(writing, target.tree.root, held):
            continue
        removed = {bare([line]) for line in edit.removed}
        lines = []
        for line in writing.lines:
            code = bare([line])
            if code in new and code not in removed:
                continue
            if target.lines is None or (code in held and is_same_place(code, writing, old, held)):
                lines.append(line)
        found += [writing._replace(path=target.path, lines=lines)] if lines else []
    return found


def is_same_place(code: str, writing: Writing, old: str, held: str) -> bool:
    """Of a line that a file has several times, the two edits must have the same one."""
    if held.count(code) <= max(old.count(code), 1):
        return True
    written = bare(writing.edit.new)
    start, other = held.find(written), held.find(old)
    return (
        min(start, other) >= 0 and start < other + len(old) - 1 and other < start + len(written) - 1
    )


def explain(db: Connection, seq: int, episode: Episode, paths: dict[str, str]) -> Entry | None:
    """`paths` has the file of each line that this turn wrote."""
    if not (reasons := reasons_for(db, seq, episode)):
        return None
    edits = [edit for _, step in turns.changes(db, [seq]) for edit in written_by(step)]
    if not (tied := explanations.best(list(paths)[:MAX_LINES], edits, reasons)):
        return None
    return reason_entry(episode, paths[tied[0]], *tied)


def reason_entry(episode: Episode, path: str, line: str, said: Said) -> Entry:
    turn = next(turn for turn in episode.turns if turn.seq == said.turn)
    speaker, words = said.passage.speaker, said.text
    source = f"the {speaker} said on {day(turn.time)}"
    if turn.host == AGENTS_NOTE:
        source = f"an agent noted on {day(turn.time)}"
    if turn.kind == "commit":
        speaker, source = "commit", f"its commit said on {day(turn.time)}"
    if episode.marks.correction:
        speaker, words = (
            correction_label(episode.marks.corrected_by_agent),
            episode.marks.correction,
        )
        source = f"the {speaker.lower()} says"
    entry = notice(turn, "explains a line that was being changed", turn.id, words)
    entry.sources = [each.id for each in episode.turns]
    line = entry.cite("You are changing", MAX_CODE_CHARS, line)
    path = entry.cite("In", MAX_CODE_CHARS, path)
    lead = "" if episode.marks.correction else said.passage.lead
    quotation = entry.quote(speaker.capitalize(), MAX_QUOTE_CHARS, lead, words[len(lead) :].strip())
    entry.lines.append(
        f"You are changing `{line}` in {path}. Of that, {source}: {quotation} {tag(turn.id)}"
    )
    return entry


def reasons_for(db: Connection, seq: int, episode: Episode) -> list[Said]:
    """The turn's own, then those of a proposal just before it or an afterthought just after."""
    at = [turn.seq for turn in episode.turns].index(seq)
    near = list(zip(episode.turns, episode.outlines, strict=True))[max(at - 1, 0) : at + 2]
    seqs = [seq, *(turn.seq for turn, outline in near if not outline.files)]
    loaded = index.load_passages(db, seqs, "")
    asked = [each for each in loaded[seq].passages if is_request(each)] if seq in loaded else []
    unmarked = [] if any(each.explains for each in asked) else asked
    return explanations.beside_the_order(seq, unmarked) + [
        said
        for turn in seqs
        if turn in loaded
        for said in explanations.reasons_among(turn, loaded[turn].passages)
    ]


def is_request(passage: Passage) -> bool:
    return passage.by_user and passage.occasion == "prompt"


def notice(turn: Turn, why: str, *identity: str) -> Entry:
    """A chat is told each once."""
    memory = Injected(turn.seq, turn.id, 0.0, "passage", why)
    return Entry([memory], [digest("guard", *identity).hex()])
