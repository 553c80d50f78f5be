"""With ten times the turns: SessionStart's CPU time, capture time, import time and disk."""

import time

import psutil

from tests.bench import real_store
from tests.bench.measuring import BARE, HOOK, p50, row, scratch_home, time_in_turn, write_history
from tests.bench.recall import fetch_model
from tests.harness import wait_for

ROUNDS = 400
STARTS = 40


def cpu_of_a_start(home, daemon, session):
    """In milliseconds. The chat then goes on, so that the next brief has news."""
    chat, before = home.chat(), sum(daemon.cpu_times()[:2])
    chat.send("SessionStart", source="startup")
    taken = 1000 * (sum(daemon.cpu_times()[:2]) - before)
    for turn in session["turns"]:
        chat.prompt_id = turn["id"]
        chat.send("UserPromptSubmit", prompt=turn["prompt"])
        chat.send("Stop", last_assistant_message=turn["answer"])
    home.wait_for_model()
    return taken


def compare_starts(env):
    with scratch_home(**env) as small, scratch_home(**env) as large:
        daemons = {}
        for home, turns in zip((small, large), real_store.SIZES, strict=True):
            real_store.build(home, turns)
            daemons[home] = psutil.Process(home.start().pid)
            home.wait_for_model()
        taken = [
            [cpu_of_a_start(home, daemon, session) for home, daemon in daemons.items()]
            for session in real_store.later_sessions(STARTS, longest=1)
        ]
    # The mean, since the system counts CPU time in steps of 10 ms.
    few, many = (sum(each) / len(each) for each in zip(*taken, strict=True))
    detail = f"{many:.0f} ms, was {few:.0f} ms"
    row("SessionStart's CPU at 20,000 turns, vs 2,000", detail, many / few, "x", at_most=1.3)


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
    if real_store.REAL.is_dir() and (env := fetch_model()):
        compare_starts(env)
    else:
        print("SessionStart: not measured, for want of the model or of ../shared/recall/real")
    (hook, seconds, disk), (large_hook, large_seconds, large_disk) = map(measure, (10_000, 100_000))
    detail = f"{large_hook:.2f}x bare, was {hook:.2f}x"
    row("capture p50 at 100,000 turns, against 10,000", detail, large_hook / hook, "x", at_most=1.1)
    detail = f"{large_seconds:.0f} s, was {seconds:.1f} s"
    row("import time for ten times the turns", detail, large_seconds / seconds, "x", at_most=11)
    detail = f"{large_disk:.0f} MB, was {disk:.1f} MB"
    row("disk for ten times the turns", detail, large_disk / disk, "x", at_most=11)
