"""`ui`."""

import signal
import webbrowser
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from threading import Thread

import click

from cognee_memd.base.errors import UserError
from cognee_memd.cli.output import dataset_option, say
from cognee_memd.cli.viewer.server import Viewer
from cognee_memd.rpc.client import Client

LAUNCHER = '<!doctype html><meta http-equiv="refresh" content="0; url={link}">'


@click.command()
@click.option(
    "--port", type=click.IntRange(1024, 65535), help="Listen on this port, not on any free one."
)
@click.option("--no-open", is_flag=True, help="Print the link, and open no browser.")
@dataset_option
def ui(port: int | None, no_open: bool, dataset: str) -> None:
    """See and correct memories in a browser. It runs until Ctrl-C.

    \b
    Examples:
      cognee-memd ui
      cognee-memd ui --port 8765 --no-open
    """
    client = Client()
    client.call("browse.scopes", dataset=dataset)  # a fault is better shown here than in a page
    try:
        viewer = Viewer(port or 0, client, dataset, print_next_link)
    except OSError as error:
        cause = f"cannot listen on port {port or 0}: {error.strerror}"
        raise UserError(cause, "choose another with --port, or leave it out") from None
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, signal.default_int_handler)
    # Other users can read a browser's arguments, so it is given a private file that redirects.
    with (
        suppress(KeyboardInterrupt),
        viewer,
        client.state.keeping_awake(),  # a hidden tab asks for nothing
        NamedTemporaryFile("w", prefix="viewer-", suffix=".html", dir=client.state.path) as page,
    ):
        say(f"The viewer is at {viewer.link}\nA link works once. Press Ctrl-C to stop.")
        if not no_open:
            print(LAUNCHER.format(link=viewer.link), file=page, flush=True)
            # Some browsers hold the call until they exit.
            Thread(target=webbrowser.open, args=[Path(page.name).as_uri()], daemon=True).start()
        viewer.serve_forever()


def print_next_link(link: str) -> None:
    with suppress(BrokenPipeError):  # a script that wanted only the first link
        say(f"Opened. For another browser: {link}")
