"""How long to wait before trying again."""

import time
from dataclasses import dataclass

MAX_DOUBLINGS = 32


@dataclass
class Backoff:
    """A pause of `first` seconds after a failure, doubled by each further one up to `longest`."""

    first: float
    longest: float
    failures: int = 0
    _until: float = 0.0

    @property
    def remaining(self) -> float:
        """Seconds until the next try. Zero means now."""
        return max(0.0, self._until - time.monotonic())

    def fail(self, at_least: float = 0.0) -> float:
        """Begin the next pause, and return its length."""
        doubled = self.first * (1 << min(self.failures, MAX_DOUBLINGS))
        pause = max(min(doubled, self.longest), at_least)
        self.failures += 1
        self._until = time.monotonic() + pause
        return pause

    def skip(self) -> None:
        """End this pause early. If the next try fails too, the pauses go on growing."""
        self._until = 0.0

    def reset(self) -> None:
        self.failures, self._until = 0, 0.0
