"""Names the embedding model, finds it in the Hugging Face cache, and fetches it.

`python -m cognee_memd.recall.model` fetches it. The daemon runs that as a child, so that
huggingface_hub's memory is given back.
"""

import os
import sys
from pathlib import Path

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
NAME = f"{REPOSITORY}@{REVISION[:7]}"  # stored with each vector
WEIGHTS = "onnx/model_quantized.onnx"
TOKENIZER = "tokenizer.json"
DIMENSIONS = 384
FETCH = [sys.executable, "-I", "-m", "cognee_memd.recall.model"]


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
