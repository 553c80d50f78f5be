"""Each turn's passages, with their terms and vectors."""

import json
import struct
from collections.abc import Sequence
from sqlite3 import Connection
from typing import NamedTuple

import msgspec

from cognee_memd.domain.events import Passage

decode = msgspec.msgpack.Decoder(list[Passage]).decode


class TurnPassages(NamedTuple):
    passages: list[Passage]
    codes: bytes
    vectors: bytes | None = None


def pack(codes: Sequence[int]) -> bytes:
    return struct.pack(f"<{len(codes)}I", *codes)


def save(
    db: Connection, turn: int, digest: bytes, passages: list[Passage], codes: list[int]
) -> None:
    values = turn, digest, msgspec.msgpack.encode(passages), pack(codes)
    db.execute("REPLACE INTO turn_passages VALUES (?, ?, ?, ?)", values)


def load(db: Connection, turns: Sequence[int], model: str) -> dict[int, TurnPassages]:
    """A turn that an earlier release stored has none until it has been derived again."""
    rows = db.execute(
        "SELECT p.turn, passages, codes, vectors"
        " FROM json_each(?) CROSS JOIN turn_passages AS p ON p.turn = value"
        " LEFT JOIN passage_vectors AS v ON (v.turn, v.digest, v.model) = (p.turn, p.digest, ?)",
        (json.dumps(turns), model),
    )
    return {turn: TurnPassages(decode(text), codes, vectors) for turn, text, codes, vectors in rows}
