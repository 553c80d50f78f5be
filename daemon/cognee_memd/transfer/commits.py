"""Reads a repository's commit messages, oldest first."""

import os
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from cognee_memd.actions.git import SIGN_OFF
from cognee_memd.base.errors import UserError
from cognee_memd.base.git import GIT, git_environment
from cognee_memd.base.git_gaps import lacks_trees
from cognee_memd.base.lineage import lineage_of
from cognee_memd.base.project import Project, find_project
from cognee_memd.capture.scrub import MAX_FILES
from cognee_memd.domain.events import Step
from cognee_memd.domain.export_lines import Item, TurnLine, moment

HOST = "git"
ID_DIGITS = 12
CHUNK_BYTES = 1 << 16
# Spelled out, so that the user's git settings change nothing.
LOG = (
    *("-c", "log.showRoot=true", "log", "--reverse", "-z", "--no-renames"),
    *("--no-show-signature", "--no-notes", "--no-color", "--encoding=UTF-8"),
    *("--format=%x01%H %at %P%n%B", "--ignore-missing"),
)
COMMIT = re.compile(r"\n?\x01([0-9a-f]{40,64}) (\d{0,10})\d* ([0-9a-f ]*)\n")
TRAILER = re.compile(r"([A-Za-z][\w-]{0,40})(?:: | (?=#\d))(.+(?:\n[ \t]+.+)*)(?:\n|\Z)")
PICKED = re.compile(r"^\(cherry picked from commit \w+\)$\n?", re.MULTILINE)
REFERENCE = re.compile(r"#\d|[A-Z]+-\d|[0-9a-f]{7,}\b|\w+://")
PROSE_WORDS = 3


def git(folder: Path, *arguments: str) -> subprocess.Popen[bytes]:
    """A long history has to be streamed."""
    command = [*GIT, "-C", str(folder), *arguments]
    try:
        return subprocess.Popen(command, env=git_environment(), stdout=subprocess.PIPE)
    except FileNotFoundError:
        raise UserError("git is not installed", "install it to import commits") from None


def count(folder: Path) -> int:
    listing = git(folder, "rev-list", "--count", "--ignore-missing", "HEAD", "--")
    number, _ = listing.communicate()
    if listing.returncode:
        raise UserError(f"git cannot read the commits of {folder}", "give a repository's folder")
    return int(number)


def read(folder: Path, advance: Callable[[], None]) -> Iterator[Item]:
    project = find_project(os.path.abspath(folder))
    # The daemon may not know this clone yet, and must not take its rebased commits for new.
    traits = (*project.traits, *lineage_of(project.root).traits)
    yield from log(folder, replace(project, traits=traits), advance)


def log(
    folder: Path, project: Project, advance: Callable[[], None], latest: int = -1
) -> Iterator[Item]:
    """Only so many of the `latest`, if that is given."""
    project = replace(project, branch="")
    seen: Counter[str] = Counter()
    shallow = git(folder, "rev-parse", "--is-shallow-repository").communicate()[0] == b"true\n"
    names = () if lacks_trees(project.root) else ("--name-only",)
    with git(folder, *LOG, *names, f"--max-count={latest}", "HEAD", "--") as listing:
        assert listing.stdout
        turn, lists_changes = None, True
        for field in fields(listing.stdout):
            if commit := COMMIT.match(field):
                if turn:
                    yield keyed(turn, seen)
                advance()
                turn = turn_of(commit, project)
                # Where a shallow clone is cut off, git lists every file as added.
                lists_changes = bool(commit[3]) or not shallow
            elif turn and lists_changes and (path := field.removeprefix("\n")):
                turn.steps = turn.steps or [Step(tool="Edit", action="edit")]
                if len(turn.steps[0].files) < MAX_FILES:
                    turn.steps[0].files.append(path)
    if listing.returncode:
        raise UserError(f"git could not list every commit of {folder}", "see its message above")
    if turn:
        yield keyed(turn, seen)


def fields(stream: IO[bytes]) -> Iterator[str]:
    rest = b""
    while chunk := stream.read(CHUNK_BYTES):
        *whole, rest = (rest + chunk).split(b"\0")
        yield from (field.decode(errors="replace") for field in whole)


def turn_of(commit: re.Match[str], project: Project) -> TurnLine | None:
    digest, seconds, parents = commit.groups()
    subject, _, body = commit.string[commit.end() :].strip().partition("\n")
    body = without_trailers(body)
    if " " in parents and not body:  # a merge that gives no reason
        return None
    id = digest[:ID_DIGITS]
    return TurnLine(
        id=id,
        session=f"commit-{id}",
        host=HOST,
        kind="commit",
        project=project,
        time=moment(int(seconds or 0)),
        prompt=subject,
        answer=body,
    )


def without_trailers(body: str) -> str:
    """Trailers make up the last paragraphs. "Reason: the gateway bans us" only looks like one."""

    def prose(trailer: re.Match[str]) -> str:
        return trailer[0] if len(trailer[2].split()) >= PROSE_WORDS and not is_tag(trailer) else ""

    paragraphs = PICKED.sub("", SIGN_OFF.sub("", body.replace("\r\n", "\n"))).strip().split("\n\n")
    while paragraphs and not TRAILER.sub("", paragraphs[-1]).strip():
        if kept := TRAILER.sub(prose, paragraphs.pop()).strip():
            return "\n\n".join([*paragraphs, kept])
    return "\n\n".join(paragraphs).strip()


def is_tag(trailer: re.Match[str]) -> bool:
    """Its name is a compound, as Reviewed-On is, or it begins with a ticket, hash or address."""
    return "-" in trailer[1] or bool(REFERENCE.match(trailer[2]))


def keyed(turn: TurnLine, seen: Counter[str]) -> Item:
    """A rebase or a cherry-pick changes a commit's hash, but not its author's time or words."""
    key = turn.commit_key()
    seen[key] += 1
    return Item(0, replace(turn, key=turn.commit_key(seen[key])))
