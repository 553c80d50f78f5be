"""One beat for everything that polls, since waking an idle daemon costs more than the polls do."""

import anyio

BEAT_SECONDS = 2.0
EARLY_SECONDS = 0.1  # a timer that fires this early must not count its own beat as the next


async def next_beat(every: int = 1) -> None:
    period = every * BEAT_SECONDS
    await anyio.sleep_until(((anyio.current_time() + EARLY_SECONDS) // period + 1) * period)
