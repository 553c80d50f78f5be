"""Work on a project's disk, which can stall: on a lost mount, or behind macOS's privacy dialog."""

from collections.abc import Callable
from functools import cache
from typing import TypeVar, TypeVarTuple

import anyio

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")
MAX_THREADS = 256


@cache
def threads() -> anyio.CapacityLimiter:
    """Apart from the daemon's other threads, which stalled calls must not use up."""
    return anyio.CapacityLimiter(MAX_THREADS)


async def on_disk(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    return await anyio.to_thread.run_sync(
        work, *arguments, abandon_on_cancel=True, limiter=threads()
    )
