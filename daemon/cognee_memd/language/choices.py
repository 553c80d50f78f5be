"""Finds a turn's decision: the words, of all that was said, that make a choice and say why."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Literal, NamedTuple

from cognee_memd.domain.events import Passage
from cognee_memd.language import prose, reasons, wording

Voice = Literal["user", "remark", "answer"]

BAR = -0.55  # log-odds; docs/decisions.md has what it costs
ASIDE_CHARS = 60
POINT_ODDS = 0.5
MAX_CHOICE_CHARS = 450

# Each kind of wording is one cue, so that a rare verb gains from the examples of a common one.
KINDS = {
    "(cause)": reasons.CAUSE,
    "(contrast)": re.compile(r"\b(?:instead|rather than|in favou?r of|no longer)\b|\w, not \w"),
    "(act)": re.compile(
        r"(?:^|\*\*|[—:,] |\b(?:i|we)(?:'ve| have|'ll| will|'m|'re)? (?:\w+ )?"
        r"|\b(?:let'?s|now|let me) )"
        r"(?:switch(?:ed)?|replaced?|revert(?:ed)?|drop(?:ped)?|removed?|raised?|lower(?:ed)?"
        r"|(?:in|de)creased?|moved?|changed?|chose|decided|picked|opted|settled"
        r"|(?:went|go|going) with|pin(?:ned)?|use[ds]?|keep|kept|set|cap(?:ped)?|limit(?:ed)?"
        r"|stored?|add(?:ed)?|skip(?:ped)?|left|leave|don't|renamed?|ma[dk]e)\b"
    ),
    "(meant)": reasons.MEANT,
    "(hedge)": reasons.HEDGE,
}
ALTERNATIVE = re.compile(r"\b(?:instead|rather than)\b", re.IGNORECASE)
# What we did, or a number that holds. The weights tell these from a report of trouble.
SETTLED = re.compile(
    r"^we(?: \w+ed|'re \w+ing)\b|\b(?:is|are|at|to|for) (?:\d|(?:one|two|three|four|five|ten)\b)",
    re.IGNORECASE,
)
# A question, a lead-in, the tail of another sentence, a condition, or mere tidying up.
NO_CHOICE = re.compile(
    r"[?？](?:\s|$)|:$|^(?:—|(?:so|otherwise|because|can we)\b)"
    r"|\bif\b[^,]*, otherwise\b|\b(?:unused|no longer (?:needed|used))\b",
    re.IGNORECASE,
)


class Choice(NamedTuple):
    text: str
    reason: str  # the same sentence, or the one after it
    by: Literal["user", "agent"]
    odds: float


def choice_in(said: Sequence[Passage], changed_files: bool) -> Choice | None:
    """The user's before the agent's, and then the likeliest."""
    found = [each for each in choices_in(said, changed_files) if each.odds > BAR]
    return max(found, key=lambda each: (each.by == "user", each.odds), default=None)


def choices_in(said: Sequence[Passage], changed_files: bool) -> Iterator[Choice]:
    for at, passage in enumerate(said):
        if not can_decide(passage, changed_files) or len(passage.text) > MAX_CHOICE_CHARS:
            continue
        if not (reason := reason_for(said, at)):
            continue
        text, voice = prose.with_list(said, at), voice_of(passage)
        if NO_CHOICE.search(text) or "(hedge)" in kinds_in(passage.text):
            continue
        whole = text if reason == text else f"{text} {reason}"
        weights = wording.weights("choice")
        odds = sum(weights.get(cue, 0.0) for cue in cues(whole, voice, changed_files))
        # In a prompt that says little else, the choice is the point.
        is_point = voice == "user" and length_of(said, passage.saying) <= len(whole) + ASIDE_CHARS
        if is_outright(text, voice, odds) or (is_point and SETTLED.search(text)):
            odds += POINT_ODDS * is_point
            yield Choice(text, reason, "user" if voice == "user" else "agent", odds)


def length_of(said: Sequence[Passage], saying: int) -> int:
    return sum(len(each.text) for each in said if each.saying == saying)


def reason_for(said: Sequence[Passage], at: int) -> str:
    """The sentence itself, or the next."""
    passage = said[at]
    if passage.explains:
        return prose.with_list(said, at)
    for after in said[at + 1 : at + 2]:
        goes_on = after.saying == passage.saying and passage.shape == after.shape == "prose"
        is_apart = after.quoted or after.text.startswith("**") or NO_CHOICE.search(after.text)
        if after.explains and goes_on and not is_apart and "(act)" in kinds_in(passage.text):
            return prose.with_list(said, at + 1)
    return ""


def is_outright(text: str, voice: Voice, odds: float) -> bool:
    """Most sentences with a reason only explain. These say what was done, or what was not."""
    if voice == "remark":  # nearly always the next small step
        return bool(ALTERNATIVE.search(text))
    cause = KINDS["(cause)"].search(text, 1)
    claim = text[: cause.start()] if cause else text
    if "(act)" in kinds_in(claim) or reasons.force([claim]) or wording.BECAUSE.search(text):
        return True
    return bool(ALTERNATIVE.search(text)) or (voice == "answer" and odds > 0)


def can_decide(passage: Passage, changed_files: bool) -> bool:
    """Until an agent acts, or the user approves its plan, it only proposes."""
    if passage.quoted or passage.shape == "row":
        return False
    is_settled = changed_files or passage.occasion in ("plan", "commit")
    return passage.by_user or (is_settled and passage.occasion != "dialog")


def voice_of(passage: Passage) -> Voice:
    return "user" if passage.by_user else "remark" if passage.occasion == "remark" else "answer"


def kinds_in(text: str) -> list[str]:
    lower = wording.BECAUSE.sub(" because ", reasons.folded(text))
    return [kind for kind, pattern in KINDS.items() if pattern.search(lower)]


def cues(text: str, voice: str, changed_files: bool) -> list[str]:
    kinds = kinds_in(text)
    setting = [f"({voice})", f"({voice}, {'changed' if changed_files else 'no'} files)"]
    return [*wording.cues(text), *kinds, *map("".join, combinations(kinds, 2)), *setting]
