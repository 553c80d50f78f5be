"""Finds the episodes behind a file or one of its lines."""

import os
import re
from dataclasses import dataclass, field
from itertools import islice
from sqlite3 import Connection

from cognee_memd.actions.code_lines import bare, is_telling
from cognee_memd.actions.edits import written_by
from cognee_memd.base.errors import UserError
from cognee_memd.base.project import Project, find_project
from cognee_memd.episodes.episode import Episode
from cognee_memd.recall import authors, history, loading
from cognee_memd.recall.history import Commit
from cognee_memd.store import episodes, turns

MAX_PATH_CHARS = 1_000
MAX_FILE_BYTES = 8 << 20
MAX_CANDIDATES = 200
MIN_LINE_CHARS = 4  # a lone brace was written by every edit
COMMIT_ID_CHARS = 12
# As editors, compilers and code hosts write it: a.py:12, a.py:12:5, a.py:12-20, a.py#L12.
PLACE = re.compile(r"(.+?)(?::|#L)(\d{1,9})(?:[-:]L?\d+)?:?")


@dataclass
class Place:
    project: Project
    path: str
    exists: bool
    line: int | None = None
    # The project around a submodule and the path from there, under which format 1 kept changes.
    around: list[tuple[str, str]] = field(default_factory=list)
    former_names: list[str] = field(default_factory=list)
    text: str = ""
    commits: list[Commit] = field(default_factory=list)
    blamed: Commit | None = None


def locate(target: str, cwd: str, project: Project) -> Place | None:
    """Read the target as a path, from the caller's folder or the project's root. It blocks."""
    if len(target) > MAX_PATH_CHARS or not target.isprintable():
        return None
    readings: list[tuple[str, int | None]] = [(target, None)]
    if match := PLACE.fullmatch(target):
        readings.append((match[1], int(match[2])))
    wholes = [(os.path.join(base, name), n) for name, n in readings for base in (cwd, project.root)]
    whole, line = next((each for each in wholes if os.path.isfile(each[0])), wholes[-2])
    whole = os.path.realpath(whole)
    if os.path.isdir(whole):
        return None
    exists = os.path.isfile(whole)
    own, around = find_project(os.path.dirname(whole)), []
    if own.root != project.root and (own.traits or (exists and not project.holds(whole))):
        around = [(project.id, project.relative(whole, cwd))] if project.holds(whole) else []
        project = own
    place = Place(project, project.relative(whole, cwd), exists, line if exists else None, around)
    if exists or " " not in target:
        place.commits = history.commits(project.root, place.path)
    if place.line is not None:
        place.text = line_of(whole, place.line)
        place.blamed = history.blame(project.root, place.path, place.line, place.text)
    return place


def line_of(path: str, number: int) -> str:
    try:
        with open(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES)
    except OSError as error:
        raise UserError(f"cannot read {path}: {error.strerror}", "leave out the line") from None
    lines = content.decode("utf-8-sig", "replace").removesuffix("\n").split("\n")
    if not 1 <= number <= len(lines):
        raise UserError(f"{path} has no line {number}", f"give one from 1 to {len(lines):,}")
    return lines[number - 1].strip()


def behind(
    db: Connection, place: Place, dataset: str, server: str, limit: int
) -> list[tuple[Episode, str]]:
    """Each episode with the way in which it bears on the place, the closest first."""
    times = touching(db, place, dataset)
    found: dict[int, str] = {}
    if len(place.text) >= MIN_LINE_CHARS:
        writers = turns_writing(db, list(times), place.text)
        found |= {seq: "wrote this line" for seq in times if seq in writers}
    if blamed := place.blamed:
        writers = set(found)
        for seq in episodes.with_ids(db, dataset, [blamed.id[:COMMIT_ID_CHARS]]):
            found[seq] = "the line's commit"
        earlier = [commit.time for commit in place.commits if commit.time < blamed.time]
        since, until = max(earlier, default=0.0), blamed.time + 1  # git keeps whole seconds
        for seq, time in times.items():
            if since < time < until and not writers:
                found.setdefault(seq, "changed the file before the line's commit")
    found = found or dict.fromkeys(times, "changed this file")
    loaded = loading.with_successors(db, list(islice(found, 3 * limit)), server)
    first = {episode.key: found[seq] for seq, episode in reversed(loaded.items())}
    return [(episode, first[episode.key]) for episode in loading.distinct(loaded)][:limit]


def turns_writing(db: Connection, seqs: list[int], line: str) -> set[int]:
    """Those that added this line, and did not merely carry it along or wrap it anew."""
    code, found = bare([line]), set()
    for turn, step in turns.changes(
        db, seqs, authors.key_words([code]) if is_telling(code) else []
    ):
        edits = written_by(step)
        added = (bare([each]) for edit in edits for each in edit.added)
        if any(authors.is_same_line(code, each) for each in added) or (
            step.action == "shell" and not edits and line in step.input
        ):
            found.add(turn)
    return found


def touching(db: Connection, place: Place, dataset: str) -> dict[int, float]:
    """The turns and imported commits that changed the file under any name, newest first."""
    # A name is this file's only until the commit that renamed it: another may have it since.
    names = {place.path: float("inf")}
    for later, commit in zip(place.commits, place.commits[1:], strict=False):
        names.setdefault(commit.path, later.time + 1)
    if place.blamed:
        names.setdefault(place.blamed.path, place.blamed.time + 1)
    names |= dict.fromkeys(place.former_names, float("inf"))
    seqs = episodes.with_ids(db, dataset, [each.id[:COMMIT_ID_CHARS] for each in place.commits])
    for name, until in names.items():
        seqs += episodes.touching(db, dataset, place.project.id, name, MAX_CANDIDATES, until)
    for project, name in place.around:
        seqs += episodes.touching(db, dataset, project, name, MAX_CANDIDATES)
    return episodes.times_of(db, seqs)
