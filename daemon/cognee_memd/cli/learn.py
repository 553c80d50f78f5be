"""`learn`: has a model read the project's chats for lessons."""

from typing import Any, TextIO

import click

from cognee_memd.cli.output import dataset_option, json_option, print_json, say
from cognee_memd.rpc.client import Client
from cognee_memd.rpc.wording import ALL_READ

SECONDS = 300.0
COUNTS = ("added", "confirmed", "amended", "replaced", "known", "dropped")


@click.command()
@click.option("--print", "printing", is_flag=True, help="Print the next request, for any model.")
@click.option(
    "--submit",
    "reply",
    type=click.File(encoding="utf-8-sig", errors="replace"),
    metavar="FILE",
    help='Check and store the lessons in a reply. "-" is standard input.',
)
@click.option("--yes", "-y", is_flag=True, help="Read without asking, once there is a reader.")
@click.option("--dry-run", is_flag=True, help="Only estimate what reading would cost.")
@dataset_option
@json_option
def learn(
    printing: bool, reply: TextIO | None, yes: bool, dry_run: bool, dataset: str, as_json: bool
) -> None:
    """Have a model read this project's unread chats, and write down their lessons.

    It uses the background reader, under its daily cap, and offers to turn one on. It reads the
    oldest chats first. You can interrupt it and go on later.

    With --print and --submit, you pass each request to a model yourself. The request says what
    to reply. Its turns count as read once you submit a reply, and are offered again if none
    comes in 30 minutes.

    \b
    Examples:
      cognee-memd learn
      cognee-memd learn --print | my-model | cognee-memd learn --submit -
    """
    if printing and reply:
        raise click.UsageError("give --print or --submit, not both")
    if reply:
        outcome = Client().call("learn.submit", SECONDS, reply=reply.read(), dataset=dataset)
        print_json(outcome) if as_json else say(summary(outcome))
    elif printing:
        print_request(Client().call("learn.request", SECONDS, dataset=dataset), as_json)
    else:
        from cognee_memd.cli.reader import catch_up  # slow to load

        catch_up(dataset, yes, dry_run, as_json)


def print_request(request: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(request)
    elif request["reading"]:
        say(f"{request['instructions']}\n\n{request['text']}")
    else:
        click.echo(ALL_READ, err=True)


def summary(outcome: dict[str, Any]) -> str:
    counts = ", ".join(f"{outcome[name]} {name}" for name in COUNTS if outcome[name])
    lines = [f"Lessons: {counts or 'none'}.", *(f"  dropped {each}" for each in outcome["faults"])]
    if outcome["suggested"]:
        lines.append(f"{outcome['suggested']} of them wait for the user's yes: cognee-memd lessons")
    return "\n".join(lines)
