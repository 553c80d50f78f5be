"""Cuts all that was said in a turn into passages."""

from collections.abc import Iterator
from typing import Final

from cognee_memd.domain.events import Passage, Saying
from cognee_memd.domain.turns import Turn
from cognee_memd.language import prose, reasons, typed, wording
from cognee_memd.language.terms import codes, terms

THEIR_USER: Final = "teammate"  # who typed in someone else's export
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
        passage
        for number, (speaker, occasion, text) in enumerate(said)
        for passage in passages_in(text, number, speaker, occasion, turn.kind == "chat")
    ]
    if len(cut) > MAX_PASSAGES:
        del cut[MAX_PASSAGES // 2 : -MAX_PASSAGES // 2]
    found = [term for _, own in cut for term in own]
    return [passage for passage, _ in cut], codes(found, turn.dataset)


def passages_in(
    saying: str, number: int, speaker: str, occasion: str, in_chat: bool
) -> Iterator[tuple[Passage, list[str]]]:
    """Each with its terms. Every judgement of a sentence is made here, and stored with it."""
    said, by_user = prose.sentences(saying), speaker in ("user", THEIR_USER)
    pasted = typed.quoted_among(said, saying) if by_user and in_chat else [s.quoted for s in said]
    is_terse = len(said) <= TERSE_PASSAGES
    terse_foreign = is_terse and not reasons.is_english(" ".join(each.text for each in said))
    for at, ((text, shape, lead, _), quoted) in enumerate(zip(said, pasted, strict=True)):
        if MAX_PASSAGES <= at < len(said) - MAX_PASSAGES:
            continue  # it would be dropped anyway
        whole = f"{lead} {text}".strip()
        own = terms(whole)
        reason = round(wording.odds("reason", whole), 2)
        routine = round(wording.odds("routine", whole), 2)
        explains = reasons.is_reason(
            whole if prose.with_list(said, at) == text else whole.removesuffix(":"),
            reason,
            typed=by_user and not quoted,
            remark=occasion == "remark",
            terse_foreign=terse_foreign,
        )
        judged = reason, len(own), routine, quoted, explains
        yield Passage(text, lead, shape, speaker, occasion, number, *judged), own
