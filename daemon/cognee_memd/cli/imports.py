"""`import`."""

import os
import time
from collections import Counter
from itertools import islice
from pathlib import Path

import click

from cognee_memd.cli.output import dataset_option, json_option, print_json, say
from cognee_memd.project import find_project
from cognee_memd.rpc.client import Client
from cognee_memd.transfer import sources
from cognee_memd.transfer.format import MAX_BATCH, Fault


@click.command("import")
@click.argument("path", type=click.Path(exists=True, allow_dash=True, path_type=Path))
@click.option("--no-wait", is_flag=True)
@dataset_option
@json_option
def import_(path: Path, no_wait: bool, dataset: str, as_json: bool) -> None:
    """Bring in an export or a sessions.jsonl file."""
    client, counts = Client(), Counter[str]()
    found = sources.read(path, find_project(os.getcwd()))
    while batch := list(islice(found, MAX_BATCH)):
        lines = [item.value for _, item in batch if not isinstance(item.value, Fault)]
        counts["refused"] += len(batch) - len(lines)
        done = client.call("import", None, kind=batch[0][0], lines=lines, dataset=dataset)
        counts.update(done["outcomes"])
    while not no_wait:
        progress = client.call("import.progress")
        if not progress["waiting"] or progress["state"] in ("missing", "off"):
            break
        time.sleep(0.25)
    print_json(counts) if as_json else say(str(dict(counts)))
    if counts["refused"]:
        raise SystemExit(1)


def offer_import(yes: bool) -> None:
    say("To start with what you already have, see `cognee-memd import --help`.")
