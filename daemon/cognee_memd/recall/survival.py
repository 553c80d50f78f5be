"""What the code says of an episode: whether the lines that it wrote are still in this branch."""

import os
from contextlib import suppress
from typing import NamedTuple

from cognee_memd.base.project import Project, find_project
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.footprints import has_other_number, wording_of
from cognee_memd.episodes.standing import Standing
from cognee_memd.recall.fates import Fate, Question

MAX_FILE_BYTES = 1 << 20
MAX_FILES = 6


class Sighting(NamedTuple):
    """What the working tree has of an episode's work."""

    kept: float  # the share of its lines
    is_undone: bool  # the lines that it took out are back
    is_retuned: bool  # it set one number, and the line has another
    question: Question


def look(episode: Episode, here: Project) -> Sighting | None:
    """None if the code cannot tell, or has no say. It blocks."""
    if episode.standing.evidence in ("user", "code") or not (episode.decision or episode.reasons):
        return None
    if episode.first.project != here.id:
        here = find_project(episode.first.root)
        if here.root != episode.first.root:
            return None
    prints = [each for outline in episode.outlines for each in outline.footprints]
    prints = [each for each in prints if not os.path.isabs(each.path)][:MAX_FILES]
    files = {each.path: wording_in(os.path.join(here.root, each.path)) for each in prints}
    if not prints or None in files.values() or not os.path.isdir(here.root):
        return None
    added = [(line, files[each.path] or "") for each in prints for line in each.added]
    removed = [(line, files[prints[0].path] or "") for line in prints[0].removed]
    sought = prints[-1].path, prints[-1].added[0]
    return Sighting(
        kept=sum(wording_of(line) in file for line, file in added) / len(added),
        is_undone=bool(removed) and all(wording_of(line) in file for line, file in removed),
        is_retuned=len(added) == 1 and has_other_number(*added[0]),
        question=Question(here.root, here.branch, episode.branch, episode.first.time, *sought),
    )


def wording_in(path: str) -> str | None:
    """Empty if the file is gone, and None if it cannot be read whole."""
    if not os.path.lexists(path):
        return ""
    with suppress(OSError):
        if os.path.isfile(path) and os.path.getsize(path) <= MAX_FILE_BYTES:
            with open(path, encoding="utf-8", errors="replace") as file:
                return wording_of(file.read())
    return None


def weigh(episode: Episode, seen: Sighting, fate: Fate) -> None:
    """The code overrules later words, unless they have yet to be acted on."""
    later = episode.successor
    if seen.kept == 1 and (later is None or later.files):
        episode.standing = Standing("stands", "code", "its lines are still there")
        episode.successor = None
    elif seen.kept == 0 and (found := absence(episode, seen, fate)):
        if later and found.state != "elsewhere":
            found = Standing("replaced", "code", found.note, by=later.id)
        episode.standing = found


def absence(episode: Episode, seen: Sighting, fate: Fate) -> Standing | None:
    """Lines also go in a rewrite that keeps the decision, so their absence alone says nothing."""
    root, branch, made_on = seen.question[:3]
    if fate == "reverted":
        return Standing("dropped", "code", "a commit reverted it")
    if made_on and made_on != branch and fate != "removed":
        # A branch of another machine's was never here to be deleted.
        if fate == "nowhere" and (episode.fingerprints or episode.first.root == root):
            return Standing("dropped", "code", "its branch is gone, unmerged")
        as_before = seen.is_undone or fate != "unknown"
        return Standing("elsewhere", "code", "it was made on another") if as_before else None
    if episode.first.root != root and fate != "removed":
        return None  # another checkout, whose work may not have arrived yet
    if seen.is_undone:
        return Standing("dropped", "code", "the lines that it replaced are back")
    if seen.is_retuned:
        return Standing("replaced", "code", "its line now has another number")
    return None
