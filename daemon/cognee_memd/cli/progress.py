"""Shows how far a long command is, and waits for the vectors of what was imported."""

import sys
import time
from contextlib import suppress
from typing import Any

import click

from cognee_memd.cli.output import count
from cognee_memd.rpc.client import Client

POLL_SECONDS = 0.2
STALL_SECONDS = 600.0  # with no turn embedded, which allows for the model's download


def wait_for_embeddings(patience: float) -> int:
    """Return how many turns can still be found by their words alone."""
    client = Client()
    progress = client.call("import.progress")
    moved = time.monotonic()

    def goes_on() -> bool:
        alive = progress["state"] in ("ready", "downloading")
        return bool(progress["waiting"]) and alive and time.monotonic() - moved < patience

    if goes_on():
        rest = f"Embedding {count(progress['waiting'], 'turn')}; Ctrl-C leaves that to the daemon."
        with suppress(KeyboardInterrupt):
            click.echo(f"Searchable by keywords now. {rest}", err=True)
            with progress_bar("Embedding", progress["waiting"]) as bar:
                while goes_on():
                    time.sleep(POLL_SECONDS)
                    before, progress = progress["waiting"], client.call("import.progress")
                    if progress["waiting"] < before:
                        bar.update(before - progress["waiting"])
                        moved = time.monotonic()
    return 0 if progress["state"] == "off" else int(progress["waiting"])


def progress_bar(label: str, length: int) -> Any:
    hidden = not (length and sys.stderr.isatty())
    return click.progressbar(length=length, label=label, file=sys.stderr, hidden=hidden, width=20)
