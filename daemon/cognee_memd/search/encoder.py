"""Runs the embedding model, and packs its vectors for the store."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from cognee_memd.base import heap
from cognee_memd.search import model
from cognee_memd.search.vectors import pack
from cognee_memd.store.index import TurnText
from cognee_memd.store.vectors import Embedding
from cognee_memd.text.passages import split

# Time grows with every token, and a query's later ones added nothing to recall.
MAX_QUERY_TOKENS = 48
MAX_PASSAGE_TOKENS = 224
PASSAGE_CHARS = 800
MAX_PASSAGES = 6
STEPS_CHARS = 400  # commands and code say little to a model of prose


class Encoder:
    def __init__(self, folder: Path) -> None:
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # the other cores are the user's
        options.enable_mem_pattern = False  # it would keep a plan for every length of input
        options.log_severity_level = 4
        onnxruntime.disable_telemetry_events()
        self._tokenizer = Tokenizer.from_file(str(folder / model.TOKENIZER)).compile()
        self._session = onnxruntime.InferenceSession(
            folder / model.WEIGHTS, options, providers=["CPUExecutionProvider"]
        )
        heap.trim()  # loading frees a copy of the weights

    def query(self, text: str) -> NDArray[np.float32]:
        return self._embed(text[:PASSAGE_CHARS], MAX_QUERY_TOKENS)

    def turn(self, text: TurnText) -> Embedding:
        whole = "\n".join([*text.said, "\n".join(text.done)[:STEPS_CHARS]])
        passages = split(whole, PASSAGE_CHARS, MAX_PASSAGES)
        return pack(np.stack([self._embed(passage, MAX_PASSAGE_TOKENS) for passage in passages]))

    def texts(self, texts: list[str]) -> list[list[float]]:
        clean = (text[: 4 * PASSAGE_CHARS].encode(errors="replace").decode() for text in texts)
        return [self._embed(text, MAX_PASSAGE_TOKENS).tolist() for text in clean]

    def _embed(self, text: str, max_tokens: int) -> NDArray[np.float32]:
        # One text at a time: padding wastes work, and a quantized batch colours its members.
        *body, last = self._tokenizer.encode(text, padding=None, truncation=None).ids
        ids = np.array([[*body[: max_tokens - 1], last]], np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        mean: NDArray[np.float32] = self._session.run(None, feed)[0][0].mean(axis=0)
        return mean / np.float32(np.linalg.norm(mean))
