"""Describes the embedding model, finds it in the Hugging Face cache, and fetches it.

Nothing else knows which model it is. `python -m cognee_memd.recall.model` fetches it. The daemon
runs that as a child, so that huggingface_hub's memory is given back.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Literal, TypeVar, cast

# Embedding the query is the longest step of the prompt hook, and this model (Apache-2.0, int8,
# 23 MB) has six layers where most stronger ones have twelve. It was not compared with them.
REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
WEIGHTS = "onnx/model_quantized.onnx"
TOKENIZER = "tokenizer.json"
DIMENSIONS = 384
POOLING: Literal["mean", "first"] = "mean"  # which tokens' vectors stand for a text
QUERY_PREFIX = ""
PASSAGE_PREFIX = ""
# The cosines that mean a likeness of 0 and of 1. Many models put unrelated texts far above zero.
COSINE_SCALE = (0.0, 1.0)
# Stored with each vector. Change it with whatever changes a passage's vector, and all are remade.
NAME = f"{REPOSITORY}@{REVISION[:7]}"

NO_RUNTIME = "onnxruntime is not installed, as it has no build for some systems and Pythons"
FETCH = [sys.executable, "-I", "-m", "cognee_memd.recall.model"]

Cosines = TypeVar("Cosines")  # a number, or an array of them


def likeness(cosines: Cosines) -> Cosines:
    """Every threshold and weight is on this scale, never on the model's own."""
    unrelated, same = COSINE_SCALE
    return cast(Cosines, (cast(float, cosines) - unrelated) / (same - unrelated))


def runnable() -> bool:
    """False where onnxruntime has no wheel, and so was left out of the installation."""
    return find_spec("onnxruntime") is not None


def offline() -> bool:
    return os.environ.get("HF_HUB_OFFLINE", "").lower() in ("1", "on", "yes", "true")


def cache() -> Path:
    caches = os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    home = os.environ.get("HF_HOME") or f"{caches}/huggingface"
    return Path(os.environ.get("HF_HUB_CACHE") or f"{home}/hub").expanduser()


def folder() -> Path:
    return cache() / f"models--{REPOSITORY.replace('/', '--')}" / "snapshots" / REVISION


def present() -> bool:
    return all(os.path.isfile(folder() / file) for file in (TOKENIZER, WEIGHTS))


def main() -> int:
    if present():
        return 0
    if offline():
        print(f"cannot fetch {REPOSITORY}: HF_HUB_OFFLINE is set", file=sys.stderr)
        return 1
    from huggingface_hub import hf_hub_download

    try:
        for file in (TOKENIZER, WEIGHTS):
            hf_hub_download(REPOSITORY, file, revision=REVISION, cache_dir=cache(), token=False)
    except Exception as error:  # the hub, its HTTP library and the disk each have their own
        cause = " ".join(str(error.__cause__ or error).split())
        print(f"cannot fetch {REPOSITORY}: {cause}", file=sys.stderr)
        return 1
    return 0
