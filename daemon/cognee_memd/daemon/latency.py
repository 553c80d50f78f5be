"""How long the daemon took over recent hooks."""

import time
from collections import deque

from msgspec import Struct

MAX_TIMINGS = 1_000


class Timing(Struct):
    time: float
    kind: str
    ms: float


class Latency:
    def __init__(self) -> None:
        self._timings: deque[Timing] = deque(maxlen=MAX_TIMINGS)

    def add(self, kind: str, seconds: float) -> None:
        self._timings.append(Timing(time.time(), kind, round(seconds * 1000, 2)))

    def recent(self) -> list[Timing]:
        return list(self._timings)
