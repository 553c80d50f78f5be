"""The weights of the small linear models that make recall's judgements. `make fit` writes them."""

from functools import cache
from pathlib import Path

import msgspec

FOLDER = Path(__file__).with_name("weights")
BIAS = "(bias)"


@cache
def weights(name: str) -> dict[str, float]:
    return msgspec.json.decode((FOLDER / f"{name}.json").read_bytes(), type=dict[str, float])
