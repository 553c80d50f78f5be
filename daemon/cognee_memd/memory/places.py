"""Finds the commits and the turns behind a file or one of its lines.

Only commits are read of git, never the working tree, so none of the repository's filters can run.
"""

import os
import re
from dataclasses import dataclass, field
from sqlite3 import Connection

from cognee_memd.base.errors import UserError
from cognee_memd.base.git import git_attempt, git_output
from cognee_memd.base.git_gaps import cut_off_at
from cognee_memd.base.project import Project, find_project
from cognee_memd.memory import authors
from cognee_memd.store import episodes

MAX_COMMITS = 200
LOG_OPTIONS = (
    *("--no-show-signature", "--no-ext-diff", "--no-textconv", "--no-notes", "--no-color"),
    *("--follow", "--name-only", "-z", "--encoding=UTF-8"),
    "--format=%x00%x00%x00%H%x00%ct%x00%an %x00%<(200,trunc)%s",
)


@dataclass
class Commit:
    id: str
    time: float
    author: str
    subject: str
    path: str  # the file's name then


def commits(root: str, path: str) -> list[Commit]:
    """Newest first, across renames."""
    asked = *LOG_OPTIONS, f"-{MAX_COMMITS}", "HEAD", "--", path
    log, is_whole = git_attempt(root, "log", *asked)
    if not is_whole:  # a partial clone can follow only a rename that changed nothing
        log = max(log, git_attempt(root, "log", "-M100%", *asked)[0], key=len)
    found, cut_off = [], cut_off_at(root)
    for record in log.split("\0\0\0"):
        if len(fields := record.strip("\0").split("\0")) >= 4:
            id, time, author, subject, *names = fields
            name = names[-1].removeprefix("\n") if names else path
            found.append(Commit(id, float(time), author.strip(), subject.strip(), name))
    return [commit for commit in found if commit.id not in cut_off]


def blame(root: str, path: str, number: int, text: str) -> Commit | None:
    """The commit that wrote a line of the working file, if git has it and can tell."""
    committed = (
        git_output(root, "cat-file", "blob", f"HEAD:./{path}").removeprefix("\ufeff").split("\n")
    )
    same = [at for at, line in enumerate(committed, 1) if line.strip() == text.strip()]
    if not same:
        return None
    line = min(same, key=lambda at: abs(at - number))
    options = ("--porcelain", "--no-textconv", "--no-ignore-revs-file", "--encoding=UTF-8", "-w")
    asked = *options, f"-L{line},{line}", "HEAD", "--", path
    # To look for a line that was moved takes other files, which a partial clone may lack.
    found = git_output(root, "blame", "-M", "-C", *asked) or git_output(root, "blame", *asked)
    if not found or found.split()[0] in cut_off_at(root):
        return None
    first, *rest = found.split("\n")
    fields = {name: value for name, _, value in (line.partition(" ") for line in rest)}
    time = float(fields["committer-time"])
    return Commit(first.split()[0], time, fields["author"], fields["summary"], fields["filename"])


MAX_PATH_CHARS = 1_000
MAX_FILE_BYTES = 8 << 20
MAX_CANDIDATES = 200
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
        place.commits = commits(project.root, place.path)
    if place.line is not None:
        place.text = line_of(whole, place.line)
        place.blamed = blame(project.root, place.path, place.line, place.text)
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


def behind(db: Connection, place: Place, dataset: str) -> dict[int, str]:
    """Each turn with the way in which it bears on the place, the closest first."""
    times = touching(db, place, dataset)
    wrote = authors.writers(db, list(times), place.project.id, [place.text])
    found = dict.fromkeys((each.turn.seq for each in wrote), "wrote this line")
    if blamed := place.blamed:
        writers = set(found)
        for seq in episodes.with_ids(db, dataset, [blamed.id[:COMMIT_ID_CHARS]]):
            found[seq] = "the line's commit"
        earlier = [commit.time for commit in place.commits if commit.time < blamed.time]
        since, until = max(earlier, default=0.0), blamed.time + 1  # git keeps whole seconds
        for seq, time in times.items():
            if since < time < until and not writers:
                found.setdefault(seq, "changed the file before the line's commit")
    return found or dict.fromkeys(times, "changed this file")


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
