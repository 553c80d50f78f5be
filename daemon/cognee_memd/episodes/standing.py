"""Whether an episode still holds. The user's marks come first, then later turns, then the code."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePath
from typing import Literal, NamedTuple

from cognee_memd.actions.code_lines import bare
from cognee_memd.actions.git import ALL, GitActs
from cognee_memd.base.display import one_line
from cognee_memd.domain.marks import Standing
from cognee_memd.episodes.episode import Story
from cognee_memd.episodes.outlines import Outline
from cognee_memd.episodes.tracing import Fix, replaces, undoes
from cognee_memd.language.prose import SCRAP_CHARS

MAX_WHY_CHARS = 300
MAX_SOUGHT_FILES = 6
WORD = re.compile(r"[^\W_]+")
# What can be changed in a line that stays recognisable, as it looks in bare code.
TUNABLE = {"number": re.compile(r"(?<= )\d[\d_]* "), "operator": re.compile(r"(?<= )(?:[^\w ] )+")}

# What git says became of lines that are not in the working tree.
Whereabouts = Literal["unknown", "removed", "reverted", "elsewhere", "nowhere"]


class Sighting(NamedTuple):
    """What a working tree has of a story's lines."""

    kept: float  # their share
    is_undone: bool  # the lines that they replaced are back
    retuned: str  # it wrote one line, and this part of it differs now
    same_branch: bool
    same_checkout: bool


def by_marks(story: Story) -> Standing:
    marks = story.marks
    if marks.retired and marks.replaced_by:
        return Standing("replaced", "user", "the user says so", by=marks.replaced_by)
    if marks.retired:
        return Standing("retired", "user", "the user says that it no longer holds")
    if marks.dispute:
        return Standing("disputed", "user", "the user objected", marks.dispute, marks.disputed_by)
    if story.first.taken_back:
        return Standing("dropped", "user", "taken back: the user rewound the chat")
    if marks.succeeded_by and not marks.pinned:
        return Standing("replaced", "lesson", "a later lesson says so", by=marks.succeeded_by)
    return Standing("stands", "user" if marks.pinned else "")


def same_words(one: str, other: str) -> bool:
    """Whether one text is part of the other, whatever their spacing, case or Markdown."""
    shorter, longer = sorted((" ".join(WORD.findall(t.casefold())) for t in (one, other)), key=len)
    return bool(shorter) and f" {shorter} " in f" {longer} "


def drops(story: Story, following: dict[int, Outline]) -> Iterator[tuple[int, Standing]]:
    """Those of the chat's next turns that threw its work away."""
    acts = [outline.git for outline in story.outlines if outline.git]
    committed = any(each.commits for each in acts)
    shared = any(each.shares for each in acts)
    for place, (seq, outline) in enumerate(following.items()):
        git = outline.git or GitActs()
        # A branch is deleted by force after a squashed merge, too.
        shared = (shared or git.shares) and not git.closes
        if story.branch in git.deleted and not shared:
            yield seq, Standing("dropped", "code", "its branch was deleted")
        elif place == 0 and (git.uncommits if committed else restores(git, story)):
            yield seq, Standing("dropped", "code", "it was reverted")
        elif place == 0 and is_undone(story, outline):
            yield seq, Standing("dropped", "code", "the next turn undid it")


def restores(git: GitActs, story: Story) -> bool:
    if git.commits:  # perhaps with the work, before the rest was cleared away
        return False
    return ALL in git.restored or all(
        any(PurePath(file.path).is_relative_to(each) for each in git.restored)
        for file in story.files
    )


def is_undone(story: Story, later: Outline) -> bool:
    """All of it, and only if it chose something or was called off: most edits are just drafts."""
    changes = [outline for outline in story.outlines if outline.files]
    chose = later.force == "reversal" or any(outline.statement for outline in changes)
    return chose and all(undoes(later, outline, at_once=True) for outline in changes)


def replacements(story: Story, later: dict[int, Outline]) -> Iterator[tuple[int, Standing]]:
    """By what their edits did, and then by their words alone."""
    own = story.replaceable
    for seq, outline in later.items():
        if any(each.statement and undoes(outline, each) for each in own):
            yield seq, Standing("replaced", "code", "a later edit took out what it wrote")
    for seq, outline in later.items():
        if any(replaces(outline, each) for each in own):
            yield seq, Standing("replaced", "words")


def why_ended(later: Story) -> str:
    """What the user said, and the reason if that was given apart from it."""
    said = later.trigger if len(later.trigger) <= MAX_WHY_CHARS else ""
    # The agent's "Reverted." explains nothing.
    telling = (each for each in later.reasons if each.by != "agent" or len(each.text) > SCRAP_CHARS)
    reason = next(telling, None)
    if reason and (not said or reason.by == "agent"):
        said = " … ".join(filter(None, (said, reason.text)))
    return one_line(said, 2 * MAX_WHY_CHARS)


def outlasts_its_episode(story: Story, fix: Fix) -> bool:
    """False for a fix that one of the episode's later turns took out again."""
    at = [turn.id for turn in story.turns].index(fix.turn)
    return not any(undoes(later, story.outlines[at], True) for later in story.outlines[at + 1 :])


def sought(story: Story) -> list[tuple[str, list[str], list[str]]]:
    """The files in which to look for its work, each with the lines that it added and removed."""
    if not (story.decision or story.reasons or story.fixes):
        return []
    prints = (each for outline in story.outlines for each in outline.footprints)
    inside = [(p.path, p.added, p.removed) for p in prints if not PurePath(p.path).is_absolute()]
    return inside[:MAX_SOUGHT_FILES]


def sighting(story: Story, code: Mapping[str, str], root: str, branch: str) -> Sighting:
    """`code` is the bare text of each file that was sought."""
    files = sought(story)
    added = [(bare([line]), code[path]) for path, lines, _ in files for line in lines]
    removed = [bare([line]) in code[files[0][0]] for line in files[0][2]]
    return Sighting(
        kept=sum(line in file for line, file in added) / len(added),
        is_undone=bool(removed) and all(removed),
        retuned=retuned(*added[0]) if len(added) == 1 else "",
        same_branch=story.branch in ("", branch),
        same_checkout=story.first.root == root,
    )


def retuned(line: str, code: str) -> str:
    for name, part in TUNABLE.items():
        rest = part.split(line)
        pattern = part.pattern.join(map(re.escape, rest))
        if len(rest) > 1 and any(map(str.strip, rest)) and re.search(pattern, code):
            return name
    return ""


def by_code(
    story: Story, later: Story | None, seen: Sighting, lines: Whereabouts
) -> Standing | None:
    """The code overrules later words, unless they name what they give up or await action."""
    # What was switched away from is often left in place.
    subject = {term for outline in story.outlines for term in outline.subject}
    is_named = later and any(subject.intersection(each.given_up) for each in later.outlines)
    if seen.kept == 1 and (later is None or (later.files and not is_named)):
        return Standing("stands", "code", "its lines are still there")
    found = absence(story, seen, lines) if seen.kept == 0 else None
    if found and later and found.state != "elsewhere":
        return Standing("replaced", "code", found.note, by=later.id)
    return found


def absence(story: Story, seen: Sighting, lines: Whereabouts) -> Standing | None:
    """Lines also go in a rewrite that keeps the decision, so their absence alone says nothing."""
    if lines == "reverted":
        return Standing("dropped", "code", "a commit reverted it")
    is_away = not seen.same_branch or (not story.branch and lines == "elsewhere")
    if is_away and lines != "removed":
        # A branch of another machine's was never here to be deleted.
        if lines == "nowhere" and (story.fingerprints or seen.same_checkout):
            return Standing("dropped", "code", "its branch is gone, unmerged")
        as_before = seen.is_undone or lines != "unknown"
        return Standing("elsewhere", "code", "it was made on another") if as_before else None
    if not seen.same_checkout and lines != "removed":
        return None  # its work may not have arrived yet
    if seen.is_undone:
        return Standing("dropped", "code", "the lines that it replaced are back")
    if seen.retuned:
        return Standing("replaced", "code", f"its line now has another {seen.retuned}")
    return None
