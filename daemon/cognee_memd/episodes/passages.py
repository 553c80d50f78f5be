"""Cuts all that was said in a turn into passages."""

from typing import Final

from cognee_memd.domain.events import Passage, Saying
from cognee_memd.domain.turns import Turn
from cognee_memd.language import prose, wording
from cognee_memd.language.terms import codes, terms

THEIR_USER: Final = "teammate"  # who typed in someone else's export
MAX_PASSAGES = 240  # a longer turn keeps its first and last


def occasion_of(saying: Saying) -> str:
    return f"refused {saying.occasion}" if saying.refused else saying.occasion


def passages_of(turn: Turn) -> tuple[list[Passage], list[int]]:
    """The passages, and the codes of their terms, one passage's after another's."""
    said = [("agent" if turn.corrected_by_agent else "user", "correction", turn.correction)]
    said += [(each.speaker, occasion_of(each), each.text) for each in turn.said]
    if turn.theirs:
        said = [(THEIR_USER if by == "user" else by, when, text) for by, when, text in said]
    cut = [
        (number, speaker, occasion, sentence)
        for number, (speaker, occasion, text) in enumerate(said)
        for sentence in prose.sentences(text)
    ]
    if len(cut) > MAX_PASSAGES:
        del cut[MAX_PASSAGES // 2 : -MAX_PASSAGES // 2]
    passages, found = [], []
    for number, speaker, occasion, (text, shape, lead) in cut:
        whole = f"{lead} {text}"
        own = terms(whole)
        reason = round(wording.odds("reason", whole), 2)
        routine = round(wording.odds("routine", whole), 2)
        passages.append(
            Passage(text, lead, shape, speaker, occasion, number, reason, len(own), routine)
        )
        found += own
    return passages, codes(found, turn.dataset)
