"""Finds a turn's decision: the words, of all that was said, that make a choice and say why."""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, zip_longest
from typing import Literal, NamedTuple

from cognee_memd.domain.events import Saying
from cognee_memd.language import prose, reasons, wording

Voice = Literal["user", "paste", "remark", "answer"]

BAR = -0.55  # log-odds; docs/decisions.md has what it costs
REASON_BAR = 0.0  # for words with no "because" to count as a choice's reason
MAX_TYPED_CHARS = 1_500  # a longer prompt is mostly pasted
ASIDE_CHARS = 60
POINT_ODDS = 0.5
MAX_CHOICE_CHARS = 450
MAX_SENTENCES = 200  # the first and the last of a longer turn

# Each kind of wording is one cue, so that a rare verb gains from the examples of a common one.
KINDS = {
    "(cause)": re.compile(
        r"\b(?:because|so that|due to|otherwise|avoids|prevents|ensures"
        r"|since(?= (?!v?\d)\S*[^,.\s] \S+ \S)"  # not "since Monday,"
        r"|to (?:avoid|prevent|keep|ensure|match)|so (?:the|it|we|they|each))\b|, (?:so|as) "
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
        r"\b(?:could|might|maybe|i'd|recommend\w*|suggest\w*|options|either|probably|want me"
        r"|think(?:ing)?|wonder\w*|feel like)\b"
    ),
}
ALTERNATIVE = re.compile(r"\b(?:instead|rather than)\b", re.IGNORECASE)
AFTERWORD = re.compile(r"[,;:—–-] (?:\S+ ){3}")  # "keep it at 8, the proxy refuses more"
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
        text, voice = sentence.text, voice_of(saying)
        if NO_CHOICE.search(text) or "(hedge)" in kinds_in(text) or len(text) > MAX_CHOICE_CHARS:
            continue
        if not (reason := reason_for(sentence, following, voice)):
            continue
        whole = text if reason == text else f"{text} {reason}"
        weights = wording.weights("choice")
        odds = sum(weights.get(cue, 0.0) for cue in cues(whole, voice, changed_files))
        # In a prompt that says little else, the choice is the point.
        is_point = voice == "user" and len(saying.text) <= len(whole) + ASIDE_CHARS
        if is_outright(text, voice, odds) or (is_point and SETTLED.search(text)):
            odds += POINT_ODDS * is_point
            yield Choice(text, reason, "user" if voice == "user" else "agent", odds)


def reason_for(sentence: prose.Sentence, following: prose.Sentence | None, voice: Voice) -> str:
    """The sentence itself, or the next."""
    text, kinds = sentence.text, kinds_in(sentence.text)
    is_terse = voice == "user" and AFTERWORD.search(text)
    if "(cause)" in kinds or (is_terse and wording.odds("reason", text) > REASON_BAR):
        return text
    if following and "(act)" in kinds and sentence.shape == following.shape == "prose":
        is_next_item = following.text.startswith("**")
        explains = not is_next_item and wording.odds("reason", following.text) > REASON_BAR
        return following.text if explains and not NO_CHOICE.search(following.text) else ""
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


def can_decide(saying: Saying, changed_files: bool) -> bool:
    """Until an agent acts, or the user approves its plan, it only proposes."""
    if saying.speaker == "user":
        return True
    if saying.speaker == "subagent" or saying.refused or saying.occasion == "dialog":
        return False
    return changed_files or saying.occasion in ("plan", "commit")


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
