"""Runs the embedding model, and packs its vectors for the store."""

from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray
from tokenizers import Tokenizer

from cognee_memd.base import heap
from cognee_memd.search import model
from cognee_memd.search.vectors import pack
from cognee_memd.store.vectors import Embedding

# Time grows with every token, and a query's later ones added nothing to recall.
MAX_QUERY_TOKENS = 48
MAX_PASSAGE_TOKENS = 224
MAX_QUERY_CHARS = 800
MAX_TEXT_CHARS = 3_200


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
        return self._embed(model.QUERY_PREFIX + text[:MAX_QUERY_CHARS], MAX_QUERY_TOKENS)

    def passages(self, passages: list[str]) -> Embedding:
        texts = (model.PASSAGE_PREFIX + passage for passage in passages)
        return pack(np.stack([self._embed(text, MAX_PASSAGE_TOKENS) for text in texts]))

    def texts(self, texts: list[str]) -> list[list[float]]:
        """As they are: a caller that knows a query from a passage adds the prefixes."""
        clean = (text[:MAX_TEXT_CHARS].encode(errors="replace").decode() for text in texts)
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
        tokens: NDArray[np.float32] = self._session.run(None, feed)[0][0]
        pooled: NDArray[np.float32] = tokens.mean(axis=0) if model.POOLING == "mean" else tokens[0]
        return pooled / np.float32(np.linalg.norm(pooled))
