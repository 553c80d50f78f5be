"""Runs the embedding model, and packs its vectors for the store."""

from itertools import chain
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from cognee_memd.base import heap
from cognee_memd.domain.lessons import Lesson
from cognee_memd.search import model
from cognee_memd.search.vectors import as_int8, pack
from cognee_memd.store.vectors import Embedding

# Time grows with every token, and a query's later ones added nothing to recall.
MAX_QUERY_TOKENS = 48
MAX_PASSAGE_TOKENS = 224
RUN_TOKENS = 180
MAX_SENTENCE_TOKENS = 160
MAX_QUERY_CHARS = 800
MAX_TEXT_CHARS = 3_200


class Encoder:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are the user's
        options.enable_mem_pattern = False  # it would keep a plan for every length of input
        options.log_severity_level = 4
        self._tokenizer = Tokenizer.from_file(str(folder / model.TOKENIZER)).compile()
        self._session = onnxruntime.InferenceSession(
            folder / model.WEIGHTS, options, providers=["CPUExecutionProvider"]
        )
        heap.trim()  # loading frees a copy of the weights

    def query(self, text: str) -> NDArray[np.float32]:
        return self._embed(model.QUERY_PREFIX + text[:MAX_QUERY_CHARS], MAX_QUERY_TOKENS)

    def passages(self, passages: list[str], rest: str = "") -> Embedding:
        """Reads several passages at a time, so that each one's vector knows its neighbours.

        Those runs' own vectors stand for the turn. `rest` is read last, and counts only in them.
        """
        *opening, closing = self._ids(model.PASSAGE_PREFIX)
        bodies = [self._ids(text)[1:-1][:MAX_SENTENCE_TOKENS] for text in [*passages, rest]]
        runs, each = [], []
        for run in in_runs(bodies):
            tokens = self._run([*opening, *chain.from_iterable(run), closing])
            runs.append(pooled(tokens))
            at = len(opening)
            for body in run:
                each.append(tokens[at : at + max(1, len(body))].mean(axis=0))
                at += len(body)
        return pack(np.stack(runs), np.stack(each)[:-1])

    def lessons(self, lessons: dict[int, Lesson]) -> dict[int, bytes]:
        return {
            seq: as_int8(np.array(self.texts([f"{each.statement} {each.reason}", *each.when]), "f"))
            for seq, each in lessons.items()
        }

    def texts(self, texts: list[str]) -> list[list[float]]:
        """As they are: a caller that knows a query from a passage adds the prefixes."""
        clean = (text[:MAX_TEXT_CHARS].encode(errors="replace").decode() for text in texts)
        return [self._embed(text, MAX_PASSAGE_TOKENS).tolist() for text in clean]

    def _ids(self, text: str) -> list[int]:
        return list(self._tokenizer.encode(text, padding=None, truncation=None).ids)

    def _embed(self, text: str, max_tokens: int) -> NDArray[np.float32]:
        *body, last = self._ids(text)
        return pooled(self._run([*body[: max_tokens - 1], last]))

    def _run(self, token_ids: list[int]) -> NDArray[np.float32]:
        # One text at a time: padding wastes work, and a quantized batch colours its members.
        ids = np.array([token_ids], np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        tokens: NDArray[np.float32] = self._session.run(None, feed)[0][0]
        return tokens


def pooled(tokens: NDArray[np.float32]) -> NDArray[np.float32]:
    vector: NDArray[np.float32] = tokens.mean(axis=0) if model.POOLING == "mean" else tokens[0]
    return vector / np.float32(np.linalg.norm(vector))


def in_runs(bodies: list[list[int]]) -> list[list[list[int]]]:
    """Runs of about equal length, none longer than the model reads well."""
    total = sum(map(len, bodies))
    even = total / max(1, -(-total // RUN_TOKENS))
    runs: list[list[list[int]]] = [[]]
    filled = 0
    for body in bodies:
        is_full = filled + len(body) / 2 > even or filled + len(body) > MAX_PASSAGE_TOKENS
        if filled and body and is_full:
            runs.append([])
            filled = 0
        runs[-1].append(body)
        filled += len(body)
    return runs
