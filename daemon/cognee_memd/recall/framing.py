"""Decides how much of an episode's work is told around its passages."""

import re
from os.path import isabs

from msgspec.structs import replace

from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.tracing import RAN
from cognee_memd.language.terms import terms, words

SMALL_MOVES, SMALL_FILES = 14, 3
FEW_MOVES = 5
PLAIN_CHARS = 700  # of its prompts and answers: a small episode that says no more has one subject
SHARED_WORDS = 3
CHANGES_CHARS, FIX_CHARS = 160, 280  # what a frame quotes whole

PLACE = re.compile(r"(?<!\S)\S*(?:/|\.\w+:\d)\S*")


def frame_of(episode: Episode, subject: str) -> Episode | None:
    """A copy with only the work that bears on `subject`, or None if its work is beside the point.

    Real work meets many failures and makes many changes, and most explain nothing that was asked.
    """
    if not episode.has_work:
        return None
    wanted = set(terms(subject))

    told = without_scraps(episode)
    moves = sum(len(outline.moves) for outline in episode.outlines)
    is_small = moves <= SMALL_MOVES and len(episode.files) <= SMALL_FILES
    said = sum(len(turn.prompt) + len(turn.answer) for turn in episode.turns)
    is_one_fix = moves <= FEW_MOVES and any(fix.passed for fix in episode.fixes)
    if is_small and (said <= PLAIN_CHARS or is_one_fix):
        if (trouble := set_up_trouble(episode)) and len(wanted & trouble) < SHARED_WORDS:
            return replace(told, attempts=[], fixes=[])
        if not told.fixes:  # a command that merely failed on the way tells nothing
            kept = (
                a for a in told.attempts if a.tried or not a.command or is_about(a.error, wanted)
            )
            return replace(told, attempts=list(kept))
        return told
    mended = (each for each in told.attempts if each.command and each.resolved)
    failures = (each for each in mended if is_about(each.error, wanted))
    attempts = [replace(each, tried=[]) for each in failures][-1:]
    fixes = [fix for fix in told.fixes if attempts and attempts[0].error in fix.errors]
    changes = [change for change in told.changes if is_small and is_about(change, wanted)]
    narrowed = replace(told, attempts=attempts, fixes=fixes, changes=changes)
    return narrowed if is_small or attempts else None


def is_about(text: str, wanted: set[str]) -> bool:
    """By whole words, and without paths: the parts of a project's names are shared by chance."""
    said = {tuple(terms(word)) for word in words(PLACE.sub("", text))} - {()}
    shared = sum(wanted.issuperset(word) for word in said)
    return shared >= max(min(SHARED_WORDS, len(said)), len(said) / 2, 2)


def without_scraps(episode: Episode) -> Episode:
    """Changes too long to quote are named by their files, and files outside the project are not."""
    paths = sorted((file.path for file in episode.files), key=len, reverse=True)

    def named(changes: list[str]) -> list[str]:
        if can_be_quoted(changes, FIX_CHARS):
            return changes
        names = (next(filter(each.startswith, paths), each) for each in changes)
        whole = (
            each
            for each in names
            if not each.startswith(RAN) or can_be_quoted([each], FIX_CHARS // 2)
        )
        return list(dict.fromkeys(whole))

    edits = [each for each in episode.changes if not each.startswith(RAN)]
    return replace(
        episode,
        changes=edits if can_be_quoted(edits, CHANGES_CHARS) else [],
        attempts=[replace(each, tried=named(each.tried)) for each in episode.attempts],
        fixes=[replace(each, changes=named(each.changes)) for each in episode.fixes],
        files=[file for file in episode.files if not isabs(file.path)],
    )


def can_be_quoted(changes: list[str], room: int) -> bool:
    text = "; ".join(changes)
    return len(text) <= room and "…" not in text


def set_up_trouble(episode: Episode) -> set[str]:
    """The terms of its failures, if what ended them was no change to the files it worked on."""
    remedies = [change for fix in episode.fixes for change in fix.changes]
    mended = any(file.path in change for change in remedies for file in episode.files)
    if mended or not (episode.files and remedies):
        return set()
    return set(terms(" ".join([*remedies, *(each.error for each in episode.attempts)])))
