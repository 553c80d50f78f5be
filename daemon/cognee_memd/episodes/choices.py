"""Finds a turn's decision: the words, of all that was said, that make a choice and say why."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, zip_longest
from typing import Literal, NamedTuple

from cognee_memd.base import fitted
from cognee_memd.domain.events import Saying
from cognee_memd.text import prose, wording

Voice = Literal["user", "paste", "remark", "answer"]

BAR = -0.6  # log-odds; docs/decisions.md has what it costs
NEXT_REASON_BAR = -0.5  # for the sentence after a choice to count as its reason
MAX_TYPED_CHARS = 1_500  # a longer prompt is mostly pasted
MAX_CHOICE_CHARS = 450
MAX_SENTENCES = 200  # the first and the last of a longer turn

# Each kind of wording is one cue, so that a rare verb gains from the examples of a common one.
KINDS = {
    "(cause)": re.compile(
        r"\b(?:because|since|so that|due to|otherwise|to (?:avoid|prevent|keep|ensure|match)"
        r"|avoids?|prevents?|ensur\w+|so (?:the|it|we|they|each))\b|, (?:so|as) "
    ),
    "(contrast)": re.compile(r"\b(?:instead|rather than|in favou?r of|no longer)\b|\w, not \w"),
    "(act)": re.compile(
        r"(?:^|\*\*|[—:,] |\b(?:i|we)(?:'ve| have|'ll| will|'m|'re)? (?:\w+ )?"
        r"|\b(?:let'?s|now|let me) )"
        r"(?:switch(?:ed)?|replaced?|revert(?:ed)?|drop(?:ped)?|removed?|raised?|lower(?:ed)?"
        r"|(?:in|de)creased?|moved?|changed?|chose|decided|picked|opted|settled"
        r"|(?:went|go|going) with|pin(?:ned)?|use[ds]?|keep|kept|set|cap(?:ped)?|limit(?:ed)?"
        r"|stored?|add(?:ed)?|skip(?:ped)?|left|leave|don't|renamed?|ma[dk]e)\b"
    ),
    "(meant)": re.compile(r"\b(?:deliberate|intentional|by design|design (?:choice|decision))"),
    "(hedge)": re.compile(
        r"\b(?:could|might|maybe|i'd|recommend\w*|suggest\w*|options|either|probably|want me)\b"
    ),
}


class Choice(NamedTuple):
    text: str
    reason: str  # the same sentence, or the one after it
    by: Literal["user", "agent"]
    odds: float


def choice_in(said: Sequence[Saying], changed_files: bool) -> Choice | None:
    """The user's before the agent's, and then the likeliest."""
    found = [each for each in choices_in(said, changed_files) if each.odds > BAR]
    return max(found, key=lambda each: (each.by == "user", each.odds), default=None)


def choices_in(said: Sequence[Saying], changed_files: bool) -> Iterator[Choice]:
    pairs = []
    for saying in said:
        if can_decide(saying, changed_files):
            cut = [each for each in prose.sentences(saying.text) if each.shape != "row"]
            pairs += [(saying, *pair) for pair in zip_longest(cut, cut[1:])]
    del pairs[MAX_SENTENCES // 2 : max(MAX_SENTENCES // 2, len(pairs) - MAX_SENTENCES // 2)]
    for saying, sentence, following in pairs:
        text, kinds = sentence.text, kinds_in(sentence.text)
        if "(hedge)" in kinds or text.endswith(("?", "？", ":")) or len(text) > MAX_CHOICE_CHARS:
            continue
        if "(cause)" in kinds or wording.odds("reason", text) > NEXT_REASON_BAR:
            reason = text
        elif "(act)" in kinds and sentence.shape == "prose" and explains(following):
            reason = following.text
        else:
            continue
        whole = text if reason == text else f"{text} {reason}"
        weights, found = fitted.weights("choice"), cues(whole, voice_of(saying), changed_files)
        by: Literal["user", "agent"] = "user" if voice_of(saying) == "user" else "agent"
        yield Choice(text, reason, by, sum(weights.get(cue, 0.0) for cue in found))


def can_decide(saying: Saying, changed_files: bool) -> bool:
    """Until an agent acts, or the user approves its plan, it only proposes."""
    if saying.speaker == "user":
        return True
    if saying.speaker == "subagent" or saying.refused or saying.occasion == "dialog":
        return False
    return changed_files or saying.occasion in ("plan", "commit")


def explains(sentence: prose.Sentence | None) -> bool:
    if sentence is None or sentence.shape != "prose" or sentence.text.endswith(("?", "？")):
        return False
    return wording.odds("reason", sentence.text) > NEXT_REASON_BAR


def voice_of(saying: Saying) -> Voice:
    if saying.speaker == "user":
        return "user" if len(saying.text) <= MAX_TYPED_CHARS else "paste"
    return "remark" if saying.occasion == "remark" else "answer"


def kinds_in(text: str) -> list[str]:
    lower = wording.BECAUSE.sub(" because ", text.lower().replace("’", "'"))
    return [kind for kind, pattern in KINDS.items() if pattern.search(lower)]


def cues(text: str, voice: Voice, changed_files: bool) -> list[str]:
    kinds = kinds_in(text)
    setting = [f"({voice})", f"({voice}, {'changed' if changed_files else 'no'} files)"]
    return [*wording.cues(text), *kinds, *map("".join, combinations(kinds, 2)), *setting]
