"""The start of a text, in whole sentences."""

import re
from collections.abc import Sequence

from cognee_memd.text import prose

RULED_LINE = re.compile(r"(?m)^.*[─━═]{4}.*$")


def gist(answer: str, room: int) -> str:
    """Its opening, with a list's items kept apart and without tables."""
    found = prose.sentences(RULED_LINE.sub("", answer[: 10 * room]))
    said = [
        each.text + ";" * (each.shape == "item" and each.text[-1] not in ".:!?")
        for each in found
        if each.shape != "row"
    ]
    return fitting(said, room).rstrip(";")


def opening(text: str, room: int) -> str:
    return fitting([sentence.text for sentence in prose.sentences(text[: 10 * room])], room)


def fitting(sentences: Sequence[str], room: int) -> str:
    """The first, and as many more as fit. One that only introduces the rest is not left last."""
    kept = list(sentences[:1])
    for sentence in sentences[1:]:
        if len(" ".join([*kept, sentence])) > room and (kept[1:] or kept[0][-1:] != ":"):
            break
        kept.append(sentence)
    return " ".join(kept[:-1] if len(kept) > 1 and kept[-1].rstrip("*").endswith(":") else kept)
