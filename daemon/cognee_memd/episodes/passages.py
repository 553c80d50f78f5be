"""Cuts all that was said in a turn into passages."""

from typing import Final

from cognee_memd.domain.events import Passage, Saying
from cognee_memd.domain.turns import Turn
from cognee_memd.language import prose, reasons, typed, wording
from cognee_memd.language.terms import codes, terms

THEIR_USER: Final = "teammate"  # who typed in someone else's export
USERS = ("user", THEIR_USER)
MAX_PASSAGES = 240  # a longer turn keeps its first and last
TERSE_PASSAGES = 6


def occasion_of(saying: Saying) -> str:
    return f"refused {saying.occasion}" if saying.refused else saying.occasion


def passages_of(turn: Turn) -> tuple[list[Passage], list[int]]:
    """The passages, and the codes of their terms, one passage's after another's."""
    said = [("agent" if turn.corrected_by_agent else "user", "correction", turn.correction)]
    said += [(each.speaker, occasion_of(each), each.text) for each in turn.said]
    if turn.theirs:
        said = [(THEIR_USER if by == "user" else by, when, text) for by, when, text in said]
    cut = [
        (number, speaker, occasion, sentences, at)
        for number, (speaker, occasion, text) in enumerate(said)
        for sentences in [sentences_in(text, turn.kind == "chat" and speaker in USERS)]
        for at in range(len(sentences))
    ]
    if len(cut) > MAX_PASSAGES:
        del cut[MAX_PASSAGES // 2 : -MAX_PASSAGES // 2]
    passages, found = [], []
    for number, speaker, occasion, sentences, at in cut:
        text, shape, lead, quoted = sentences[at]
        whole = f"{lead} {text}"
        own = terms(whole)
        reason = round(wording.odds("reason", whole), 2)
        routine = round(wording.odds("routine", whole), 2)
        # What leads in to a list is a reason by its own words, and not by those of an item.
        listed = prose.with_list(sentences, at) != text
        is_terse = len(sentences) <= TERSE_PASSAGES
        explains = reasons.is_reason(
            whole.strip().rstrip(":" * listed),
            reason,
            typed=speaker in USERS and not quoted,
            remark=occasion == "remark",
            terse_foreign=is_terse and not reasons.is_english(" ".join(s.text for s in sentences)),
        )
        judged = reason, len(own), routine, quoted, explains
        passages.append(Passage(text, lead, shape, speaker, occasion, number, *judged))
        found += own
    return passages, codes(found, turn.dataset)


def sentences_in(text: str, may_paste: bool) -> list[prose.Sentence]:
    found = prose.sentences(text)
    if not may_paste:
        return found
    verdicts = zip(found, typed.quoted_among(found, text), strict=True)
    return [each._replace(quoted=quoted) for each, quoted in verdicts]
