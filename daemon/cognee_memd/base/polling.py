"""All polls happen at the same moments: waking an idle daemon costs more than the polls do."""

import anyio

POLL_SECONDS = 2.0
EARLY_SECONDS = 0.1  # a timer that fires this early must not count its own poll as the next


async def next_poll(every: int = 1) -> None:
    period = every * POLL_SECONDS
    await anyio.sleep_until(((anyio.current_time() + EARLY_SECONDS) // period + 1) * period)
