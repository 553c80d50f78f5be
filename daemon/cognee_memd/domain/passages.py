"""A passage: a sentence or two that someone said. Turns are found; passages are handed over."""

from msgspec import Struct

from cognee_memd.text.prose import Shape


class Passage(Struct, frozen=True, array_like=True, gc=False):
    text: str
    lead: str  # the words that open its list, if it is an item
    shape: Shape
    speaker: str
    occasion: str
    saying: int  # passages of one saying share this number
    reason: float  # log-odds that it gives one, by its wording
    terms: int  # how many of the turn's passage terms are its own
    routine: float = 0.0  # log-odds that it speaks of a chore, such as a commit or a merge
