"""Finds a turn's decision: plain words that make a choice, and the reason given with them."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from cognee_memd.domain.events import Passage
from cognee_memd.language import prose, reasons, wording

MAX_CHOICE_CHARS = 450

# A choice opens its sentence, and its verb is one of choosing. Other orders are just work.
OPENING = (
    r"(?:^(?:\w+[.!] |[\w./()-]+: )?(?:(?:ok|okay|yes|no|so|then|actually|please),? )*"
    r"|[.,] (?=we ))"
)
CHOOSES = re.compile(
    rf"{OPENING}(?:(?:we|i)(?:'ve| have|'re| are|'m| am|'ll| will)? |let'?s )?(?:now |only )?"
    r"(?:cho(?:se|sen)|decided|picked|opted|settled on|(?:go|going|went|stick|sticking) with"
    r"|switch(?:ed|ing)?|us(?:e|ed|ing)|keep(?:ing)?|kept|pin(?:ned)?|cap(?:ped)?|limit(?:ed)?"
    r"|stored?|set|raised?|lower(?:ed)?|replaced|dropped)"
    r"[ :](?!(?:it|this|that|them|these|those|going|in mind)\b)"
    r"|^decision:"
)
USES = re.compile(rf"{OPENING}(?:we )?use ")
# The agent reports what it did, so any verb serves once it names what it did not do.
ALTERNATIVE = re.compile(r"(?i)\b(?:instead of|rather than)\b")
# A question, a lead-in, a condition or a stopgap.
UNSETTLED = re.compile(r"[?？](?:\s|$)|:$|\b(?:if|for now)\b")


class Choice(NamedTuple):
    text: str
    reason: str  # the same sentence, or the one after it
    by: Literal["user", "agent"]


def choice_in(said: Sequence[Passage], changed_files: bool) -> Choice | None:
    """The user's before the agent's, and then the first."""
    found = [
        Choice(text, reason, "user" if passage.by_user else "agent")
        for at, passage in enumerate(said)
        if can_decide(passage, changed_files)
        and (reason := reason_for(said, at))
        and chooses(text := prose.with_list(said, at), passage)
        and not is_errand(text, reason)
    ]
    return max(found, key=lambda each: each.by == "user", default=None)


def chooses(text: str, passage: Passage) -> bool:
    if len(passage.text) > MAX_CHOICE_CHARS:
        return False
    if not passage.by_user and ALTERNATIVE.search(text):
        return is_settled(text)
    return passage.occasion != "remark" and is_plain_choice(text)


def is_errand(text: str, reason: str) -> bool:
    """The verb "use" also names a tool for the moment, so it needs an outright word of cause."""
    lower = reasons.folded(reason)
    has_cause = reasons.CAUSE.search(lower) or wording.BECAUSE.search(lower)
    return bool(USES.match(reasons.folded(text))) and not has_cause


def is_plain_choice(text: str) -> bool:
    return bool(CHOOSES.search(reasons.folded(reasons.without_emphasis(text)))) and is_settled(text)


def is_settled(text: str) -> bool:
    lower = reasons.folded(text)
    return not (UNSETTLED.search(lower) or reasons.HEDGE.search(lower))


def reason_for(said: Sequence[Passage], at: int) -> str:
    """The sentence itself, or the next."""
    passage = said[at]
    if passage.explains:
        return prose.with_list(said, at)
    for after in said[at + 1 : at + 2]:
        goes_on = after.saying == passage.saying and passage.shape == after.shape == "prose"
        is_apart = after.quoted or after.text.startswith("**") or UNSETTLED.search(after.text)
        if after.explains and goes_on and not is_apart:
            return prose.with_list(said, at + 1)
    return ""


def can_decide(passage: Passage, changed_files: bool) -> bool:
    """Until an agent acts, or the user approves its plan, it only proposes."""
    if passage.quoted or passage.shape == "row":
        return False
    has_acted = changed_files or passage.occasion in ("plan", "commit")
    return passage.by_user or (has_acted and passage.occasion != "dialog")
