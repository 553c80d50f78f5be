"""Finds the turns that wrote some lines, also after a formatter or a move to another file."""

import os
from collections.abc import Callable, Iterator, Sequence
from sqlite3 import Connection
from typing import NamedTuple

from cognee_memd.actions import code_lines
from cognee_memd.actions.code_lines import bare, is_telling
from cognee_memd.actions.edits import MAX_LINES, Edit, written_by
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import Project
from cognee_memd.domain.turns import Turn
from cognee_memd.episodes.derivation import owner_of
from cognee_memd.memory import working_tree
from cognee_memd.store import episodes, turns
from cognee_memd.store.database import Store

FILE_TURNS = 40
PAIR_TURNS = 6
MAX_PAIRS = 60
FILE_PAIRS = 1_500
MAX_SOUGHT_LINES = 1_000
FEW_WORDS = 12
MOVED_CHARS = 60  # less code than this could be in two files by chance


class Writing(NamedTuple):
    turn: Turn
    path: str  # the file's name in its project, then
    edit: Edit
    lines: list[str]  # those of its added lines that were sought
    put_back: frozenset[str] = frozenset()  # those, bare, that its own chat had taken out


def lines_of(path: str) -> list[str] | None:
    lines = working_tree.lines_of(path)
    return lines and lines[:MAX_LINES]


def of_lines(
    db: Connection, dataset: str, project: str, path: str, lines: Sequence[str] | None
) -> list[Writing]:
    """Newest first. None stands for every line. Check those of another path with `has_moved`."""
    seqs = episodes.touching_as(db, dataset, project, path, FILE_TURNS, commits=False)
    if lines is None:
        return [each for each in written_in(db, seqs, project, []) if each.path == path]
    pairs = code_lines.pairs(lines, MAX_PAIRS)
    seqs += episodes.with_pairs(db, dataset, project, pairs, PAIR_TURNS)
    return writers(db, seqs, project, lines)


def writers(
    db: Connection, seqs: Sequence[int], project: str, lines: Sequence[str]
) -> list[Writing]:
    """Those of the turns that added these lines, and did not only carry them along or wrap them."""
    sought = [code for line in lines[:MAX_SOUGHT_LINES] if is_telling(code := bare([line]))]
    together = bare(lines[:MAX_SOUGHT_LINES])
    pieces = sought if len(sought) <= FEW_WORDS else []  # of a line that a formatter has split

    def is_sought(line: str) -> bool:
        return (code := bare([line])) in together or any(is_piece(each, code) for each in pieces)

    return list(written_in(db, seqs, project, key_words(sought), is_sought)) if sought else []


def with_put_back(db: Connection, writing: Writing) -> Writing:
    codes = {bare([line]) for line in writing.lines}
    chat = turns.in_session(db, writing.turn.session_seq)
    steps = turns.changes(db, chat[: chat.index(writing.turn.seq) + 1], key_words(list(codes)))
    edits = (edit for _, step in steps for edit in written_by(step))
    taken = (line for edit in edits if edit.path == writing.edit.path for line in edit.removed)
    return writing._replace(put_back=frozenset(codes & {bare([line]) for line in taken}))


def is_piece(piece: str, code: str) -> bool:
    return piece in code and piece.count(" ") > 2


def key_words(codes: list[str]) -> list[str]:
    """A written line that has none of these is not worth comparing."""
    own = [[w for w in code_lines.words(code) if w not in code_lines.KEYWORDS] for code in codes]
    every = {word for words in own for word in words}
    few = every if len(every) <= FEW_WORDS else {max(words, key=len) for words in own}
    return list(few) if len(few) <= 4 * FEW_WORDS else []


def written_in(
    db: Connection,
    seqs: Sequence[int],
    project: str,
    words: list[str],
    is_sought: Callable[[str], bool] = bool,
) -> Iterator[Writing]:
    loaded: dict[int, Turn] = {}

    def among(lines: list[str]) -> list[str]:
        held = {line for word in words or [""] for line in lines if word in line}
        return [line for line in lines if line in held and is_sought(line) and is_telling(line)]

    for seq, step in turns.changes(db, seqs, words):
        # A script's edits cannot be read, but the lines that it writes stand in it.
        scripted = [Edit(step.files[0], new=step.input.split("\n"))] * (step.action == "shell")
        for edit in written_by(step) or scripted:
            # Which of its lines it added is the costly question, so that comes second.
            if among(list(map(str.strip, edit.new))) and (lines := among(edit.added)):
                loaded[seq] = loaded.get(seq) or turns.load(db, [seq], with_steps=False)[0]
                owner, path = owner_of(edit.path, loaded[seq])
                yield Writing(loaded[seq], path if owner == project else edit.path, edit, lines)


def has_moved(writing: Writing, root: str, held: str) -> bool:
    """Whether most of it has left its file for the one whose bare text is `held`. It blocks."""
    codes = [code for line in writing.edit.added if is_telling(code := bare([line]))]
    here = [code for code in codes if code in held]
    if 2 * len(here) <= len(codes):
        return False
    old = os.path.join(root, writing.path)
    if not os.path.lexists(old):
        return True
    if sum(map(len, here)) < MOVED_CHARS or (lines := lines_of(old)) is None:
        return False
    left = bare(lines)
    return 2 * sum(code in left for code in here) < len(here)


def elsewhere(
    db: Connection, dataset: str, project: str, path: str, lines: Sequence[str]
) -> list[Writing]:
    """What may have been written into this file while it had another name."""
    pairs = code_lines.pairs(lines, FILE_PAIRS)
    seqs = episodes.with_pairs(db, dataset, project, pairs, 2 * PAIR_TURNS)
    return [each for each in written_in(db, seqs, project, []) if each.path != path]


def gone_into(found: Sequence[Writing], root: str, lines: Sequence[str]) -> list[str]:
    """It blocks."""
    gone = [each for each in found if not os.path.lexists(os.path.join(root, each.path))]
    held = bare(lines) if gone else ""
    return list({each.path for each in gone if has_moved(each, root, held)})


async def former_names(store: Store, dataset: str, project: Project, path: str) -> list[str]:
    """The files that are gone and whose lines live on in this one. No commit need say so."""
    lines = await on_disk(lines_of, os.path.join(project.root, path)) or []
    found = await store.read(elsewhere, dataset, project.id, path, lines)
    return await on_disk(gone_into, found, project.root, lines) if found else []
