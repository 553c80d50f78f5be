"""What later turns show about an episode: that its work was dropped, or replaced."""

from collections.abc import Iterator

from cognee_memd.actions.git import ALL, GitActs
from cognee_memd.base.display import one_line
from cognee_memd.episodes.episode import Episode
from cognee_memd.episodes.outlines import Outline
from cognee_memd.episodes.standing import Standing
from cognee_memd.episodes.tracing import replaces, undoes
from cognee_memd.language.prose import SCRAP_CHARS

MAX_WHY_CHARS = 300


def drops(episode: Episode, following: dict[int, Outline]) -> Iterator[tuple[int, Standing]]:
    """Those of the chat's next turns that threw its work away."""
    acts = [outline.git for outline in episode.outlines if outline.git]
    committed = any(each.commits for each in acts)
    shared = any(each.shares for each in acts)
    for place, (seq, outline) in enumerate(following.items()):
        git = outline.git or GitActs()
        # A branch is deleted by force after a squashed merge, too.
        shared = (shared or git.shares) and not git.closes
        if episode.branch in git.deleted and not shared:
            yield seq, Standing("dropped", "code", "its branch was deleted")
        elif place == 0 and (git.uncommits if committed else restores(git, episode)):
            yield seq, Standing("dropped", "code", "it was reverted")
        elif place == 0 and is_undone(episode, outline):
            yield seq, Standing("dropped", "code", "the next turn undid it")


def restores(git: GitActs, episode: Episode) -> bool:
    if git.commits:  # perhaps with the work, before the rest was cleared away
        return False
    return ALL in git.restored or {file.path for file in episode.files} <= set(git.restored)


def is_undone(episode: Episode, later: Outline) -> bool:
    """All of it, and only if it chose something or was called off: most edits are just drafts."""
    changes = [outline for outline in episode.outlines if outline.files]
    chose = later.force == "reversal" or any(outline.statement for outline in changes)
    return chose and all(undoes(later, outline, at_once=True) for outline in changes)


def replacements(episode: Episode, later: dict[int, Outline]) -> Iterator[tuple[int, Standing]]:
    """By what their edits did, and then by their words alone."""
    own = episode.replaceable
    for seq, outline in later.items():
        if any(each.statement and undoes(outline, each) for each in own):
            yield seq, Standing("replaced", "code", "a later edit took out what it wrote")
    for seq, outline in later.items():
        if any(replaces(outline, each) for each in own):
            yield seq, Standing("replaced", "words")


def why_ended(later: Episode) -> str:
    """What the user said, and the reason if that was given apart from it."""
    said = later.trigger if len(later.trigger) <= MAX_WHY_CHARS else ""
    # The agent's "Reverted." explains nothing.
    telling = (each for each in later.reasons if each.by != "agent" or len(each.text) > SCRAP_CHARS)
    reason = next(telling, None)
    if reason and (not said or reason.by == "agent"):
        said = " … ".join(filter(None, (said, reason.text)))
    return one_line(said, 2 * MAX_WHY_CHARS)
