"""The stored forms of embeddings, and the cosines between them on the scale of `likeness`."""

import numpy as np
from numpy.typing import NDArray

from cognee_memd.search.model import DIMENSIONS, likeness
from cognee_memd.store.vectors import Embedding

Floats = NDArray[np.float32]
SIGN_WORDS = DIMENSIONS // 64
# Two vectors at angle A differ in about A / pi of their signs, and the cosine is nearly straight.
COSINE_A_SIGN = np.float32(3 / DIMENSIONS)


def pack(runs: Floats, passages: Floats) -> Embedding:
    return Embedding(as_int8(runs), signs(runs.mean(axis=0)), as_int8(passages))


def as_int8(rows: Floats) -> bytes:
    scaled = rows * (127 / np.abs(rows).max(axis=1, keepdims=True))
    return bytes(scaled.round().astype(np.int8).tobytes())


def signs(vector: Floats) -> bytes:
    return np.packbits(vector > 0).tobytes()


def unpack(packed: bytes) -> Floats:
    return unit(np.frombuffer(packed, np.int8).reshape(-1, DIMENSIONS).astype(np.float32))


def unit(rows: Floats) -> Floats:
    lengths: Floats = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    scaled: Floats = rows / lengths.clip(min=1e-9)[:, None]
    return scaled


def rough_cosines(query: Floats, turn_signs: NDArray[np.uint64]) -> Floats:
    """Against every turn, from signs alone. `turn_signs` has a column for each turn."""
    distance = np.zeros(turn_signs.shape[1], np.int16)
    for row, word in zip(turn_signs, np.frombuffer(signs(query), np.uint64), strict=True):
        distance += np.bitwise_count(row ^ word)
    return likeness(np.multiply(DIMENSIONS // 2 - distance, COSINE_A_SIGN, dtype=np.float32))


def passage_cosines(query: Floats, turns: list[bytes]) -> tuple[Floats, Floats]:
    """For each turn, the cosine of its best run of passages and that of their mean."""
    passages = unpack(b"".join(turns))
    starts = np.cumsum([0, *(len(packed) // DIMENSIONS for packed in turns[:-1])])
    # einsum, because a BLAS call would wake a pool of threads.
    best = np.maximum.reduceat(np.einsum("ij,j->i", passages, query), starts)
    mean = np.einsum("ij,j->i", unit(np.add.reduceat(passages, starts)), query)
    return likeness(best), likeness(mean)
