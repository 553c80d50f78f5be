"""A mark on one turn applies to its whole episode, and to the turns that only retold it."""

from collections.abc import Sequence

from msgspec.structs import replace

from cognee_memd.domain.marks import Marks
from cognee_memd.domain.turns import Turn


def marks_of(turns: Sequence[Turn], stands_alone: bool = False) -> Marks:
    """The marks of an episode, whose turns come oldest first.

    One that changed files or made a decision `stands_alone`: it does not fall with what it retold.
    """
    own = joined([turn.marks for turn in turns])
    followed = None if stands_alone else retold_marks([t for t in turns if t.mostly_retells])
    if followed is None:
        return own
    return replace(joined([followed, own]), source="" if own.casts_doubt else followed.source)


def retold_marks(turns: Sequence[Turn]) -> Marks | None:
    """Those of a memory that these turns retold, and that has been put in doubt."""
    return next((turn.followed for turn in reversed(turns) if turn.followed), None)


def joined(marks: Sequence[Marks]) -> Marks:
    """The newest correction wins. Of two with no time, the later turn's does."""
    latest_first = list(reversed(marks))
    corrections = (each for each in latest_first if each.correction)
    corrected = max(corrections, key=lambda each: each.corrected, default=Marks())
    disputed = next((each for each in latest_first if each.dispute), Marks())
    return Marks(
        pinned=any(each.pinned for each in marks),
        retired=any(each.retired for each in marks),
        replaced_by=next((each.replaced_by for each in latest_first if each.replaced_by), ""),
        correction=corrected.correction,
        corrected=corrected.corrected,
        corrected_by_agent=corrected.corrected_by_agent,
        dispute=disputed.dispute,
        disputed_by=disputed.disputed_by,
    )
