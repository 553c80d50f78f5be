"""What is being searched for."""

from dataclasses import dataclass
from functools import cached_property

import regex
from msgspec import Struct

from cognee_memd.text.terms import terms

MAX_CHARS = 3_000
FOREIGN_LETTER = regex.compile(r"[^\P{L}\p{Latin}]")


@dataclass
class Query:
    text: str
    dataset: str
    project: str
    limit: int
    exclude_session: int | None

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


class Hit(Struct, frozen=True):
    """A turn that was found, and the part of it that answers."""

    turn: int
    score: float
    relevant: bool = True  # worth injecting unasked
    passage: str = ""
    from_steps: bool = False  # the passage is from a tool call. Recall works this out.
