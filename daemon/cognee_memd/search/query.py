"""What is being searched for, and what a search finds."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, NamedTuple

import regex
from msgspec import Struct

from cognee_memd.domain.events import Passage
from cognee_memd.language.terms import terms

MAX_CHARS = 3_000
FOREIGN_LETTER = regex.compile(r"[^\P{L}\p{Latin}]")

# Recall searches each apart, so that a thousand imported commits crowd out no chat.
Shelf = Literal["chats", "records", "other projects"]


@dataclass
class Query:
    text: str
    dataset: str
    project: str
    limit: int
    exclude_session: int | None
    within: frozenset[str] | None = None  # the only projects to search

    def __post_init__(self) -> None:
        # Around a pasted log, the request is at the start or at the end.
        if len(self.text) > MAX_CHARS:
            self.text = f"{self.text[: MAX_CHARS // 2]}\n{self.text[-MAX_CHARS // 2 :]}"
        self.text = self.text.encode(errors="replace").decode()

    @cached_property
    def terms(self) -> list[str]:
        return terms(self.text)

    @property
    def suits_model(self) -> bool:
        """The model is English: to it, any two texts in another script look alike."""
        return len(FOREIGN_LETTER.findall(self.text)) * 3 <= sum(map(str.isalpha, self.text))


class Quote(NamedTuple):
    place: int  # among its turn's passages
    score: float


class Hit(Struct, frozen=True):
    """A turn that was found, and the parts of it that answer."""

    turn: int
    score: float
    text: str = ""  # what else to show: a tool call that matched, or an episode's gist
    passages: list[Passage] = []  # all of the turn's
    quotes: list[Quote] = []  # best first
    session: int = 0
    codes: bytes = b""  # of its passages' terms, as they are stored

    def excerpt(self, room: int) -> str:
        """The best passages that fit, in the order said."""
        chosen: list[int] = []
        for place, _ in self.quotes:
            room -= len(self.passages[place].text)
            if room >= 0 or not chosen:
                chosen.append(place)
        return joined(self.passages, sorted(chosen))


class Hits(NamedTuple):
    best_first: list[Hit]
    worth: float  # log-odds that they hold something worth an agent's attention


def joined(passages: list[Passage], places: list[int]) -> str:
    """An ellipsis marks each gap, and a list's lead-in comes before its first item."""
    parts: list[str] = []
    lead = ""
    for before, place in zip([None, *places], places, strict=False):
        passage = passages[place]
        follows = before == place - 1 and passages[place - 1].saying == passage.saying
        if before is not None and not follows:
            parts.append("…")
        if passage.lead not in (lead, "") and passage.lead not in parts[-2:]:
            parts.append(passage.lead)
        parts.append(f"• {passage.text}" if passage.shape == "item" else passage.text)
        lead = passage.lead
    return " ".join(parts)
