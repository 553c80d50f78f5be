"""`export`."""

import sys

import click
import msgspec

from cognee_memd.rpc.client import Client
from cognee_memd.transfer.format import FORMAT, VERSION, Header


@click.command()
@click.option("--dataset", default="", metavar="NAME", help="Only this dataset.")
def export(dataset: str) -> None:
    """Write every memory to standard output, as JSON lines."""
    client, encoder = Client(), msgspec.json.Encoder()
    page = client.call("export", dataset=dataset)
    sys.stdout.buffer.write(encoder.encode_lines([Header(FORMAT, VERSION), *page["lines"]]))
    while page["after"] is not None:
        page = client.call("export", dataset=dataset, after=page["after"])
        sys.stdout.buffer.write(encoder.encode_lines(page["lines"]))
