"""From 10,000 to 100,000 turns: capture time, import time and disk."""

import time

from tests.bench.measuring import BARE, HOOK, p50, row, scratch_home, time_in_turn, write_history
from tests.harness import wait_for

ROUNDS = 400


def measure(turns):
    with scratch_home() as home:
        home.start()
        history = write_history(home.path / "history.jsonl", turns)
        began = time.perf_counter()
        home.cli("import", history)
        seconds = time.perf_counter() - began
        assert home.status()["stored"]["turns"] == turns
        wait_for(lambda: home.wal_bytes() == 0)
        megabytes = home.status()["disk_bytes"] / 1e6
        bare, hook = time_in_turn(home, [BARE, HOOK], ROUNDS)
    return p50(hook) / p50(bare), seconds, megabytes


def main():
    """A tenth over the ideal is allowed for noise. Keywords only: embedding is linear by nature."""
    (hook, seconds, disk), (large_hook, large_seconds, large_disk) = map(measure, (10_000, 100_000))
    detail = f"{large_hook:.2f}x bare, was {hook:.2f}x"
    row("capture p50 at 100,000 turns, against 10,000", detail, large_hook / hook, "x", at_most=1.1)
    detail = f"{large_seconds:.0f} s, was {seconds:.1f} s"
    row("import time for ten times the turns", detail, large_seconds / seconds, "x", at_most=11)
    detail = f"{large_disk:.0f} MB, was {disk:.1f} MB"
    row("disk for ten times the turns", detail, large_disk / disk, "x", at_most=11)
