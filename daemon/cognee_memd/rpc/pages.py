"""Cuts a long memory into pages, so that `show` cannot flood a terminal or an agent's context."""

import json
from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import Any

from cognee_memd.base.errors import UserError

PAGE_CHARS = 20_000  # of JSON
PIECE_CHARS = 8_000  # of a long text; the prompt's and the answer's first pieces share a page

Memory = dict[str, Any]
Part = tuple[str, Any]  # a memory's field, and what to add to it


def page_of(memory: Memory, number: int) -> Memory:
    """The memory with a share of its texts and steps. The pages together hold all of them."""
    pages = [memory | {"first_step": 0}] if size(memory) <= PAGE_CHARS else cut(memory)
    if number > len(pages):
        raise UserError(
            f"memory {memory['id']!r} has no page {number}", f"its last is {len(pages)}"
        )
    return pages[number - 1] | {"page": number, "pages": len(pages)}


def cut(memory: Memory) -> list[Memory]:
    pages: list[Memory] = []
    room = steps = 0
    for field, value in parts_of(memory):
        if size(value) > room:
            empty = {"prompt": "", "answer": "", "sayings": [], "steps": [], "first_step": steps}
            pages.append(memory | empty)
            room = PAGE_CHARS
        pages[-1][field] += value
        room -= size(value)
        steps += field == "steps"
    return pages


def parts_of(memory: Memory) -> Iterator[Part]:
    """The prompt and the answer first, then what came between them, in its order."""
    both = zip_longest(pieces(memory["prompt"]), pieces(memory["answer"]), fillvalue="")
    for prompt, answer in both:
        yield from (("prompt", prompt), ("answer", answer))
    said = (
        (saying["place"], "sayings", saying | {"text": piece})
        for saying in memory["sayings"]
        for piece in pieces(saying["text"])
    )
    done = ((place, "steps", step) for place, step in enumerate(memory["steps"]))
    for _, field, item in sorted(chain(said, done), key=lambda part: part[0]):
        yield field, [item]


def pieces(text: str) -> list[str]:
    return [text[at : at + PIECE_CHARS] for at in range(0, len(text) or 1, PIECE_CHARS)]


def size(value: object) -> int:
    return len(json.dumps(value, ensure_ascii=False))
