"""How fast the daemon embeds turns that wait, as they do after an import."""

import time

import psutil

from tests.bench.measuring import row, scratch_home, write_history
from tests.bench.recall import fetch_model
from tests.harness import wait_for

TURNS = 300


def cpu_seconds(daemon):
    """With its workers, which stay for a second after the last turn."""
    return sum(sum(each.cpu_times()[:2]) for each in [daemon, *daemon.children(recursive=True)])


def main():
    if not (with_model := fetch_model()):
        print("not measured, since the model cannot be had")
        return
    with scratch_home() as home:
        home.cli("import", write_history(home.path / "history.jsonl", TURNS))
        home.cli("stop")
        home.env |= with_model
        daemon = psutil.Process(home.start().pid)

        def waiting():
            return home.status()["embeddings"]["waiting"]

        wait_for(lambda: waiting() < TURNS, 120)  # the model has loaded
        turns, began, used = waiting(), time.monotonic(), cpu_seconds(daemon)
        wait_for(lambda: not waiting(), 600, every=0.25)
        seconds, used = time.monotonic() - began, cpu_seconds(daemon) - used
        assert turns > TURNS / 2
        assert home.problems() == []
        row("turns embedded a second", f"{turns} in {seconds:.1f} s", turns / seconds, "")
        row("turns embedded a second of CPU", f"{turns} in {used:.1f} s", turns / used, "")
