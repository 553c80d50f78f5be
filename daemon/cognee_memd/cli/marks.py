"""`pin`, `correct`, `retire` and `disputes`."""

from typing import Any

import click

from cognee_memd.base.display import local_time, one_line
from cognee_memd.cli.memories import bare_id, text_of
from cognee_memd.cli.output import dataset_option, json_option, print_json, say
from cognee_memd.cli.results import PREVIEW_CHARS
from cognee_memd.rpc.client import Client

VERDICTS = {"uphold": "upheld", "dismiss": "dismissed", "reopen": "open"}

undo_option = click.option("--undo", is_flag=True, help="Take the mark off again.")


@click.command()
@click.argument("id")
@undo_option
@dataset_option
@json_option
def pin(id: str, undo: bool, dataset: str, as_json: bool) -> None:
    """Hand a memory over at the start of every chat in its project.

    \b
    Example:
      cognee-memd pin 3fa94c1e07b2
    """
    report(Client().call("pin", id=bare_id(id), pinned=not undo, dataset=dataset), as_json)


@click.command()
@click.argument("id")
@click.argument("text", nargs=-1)
@undo_option
@dataset_option
@json_option
def correct(id: str, text: tuple[str, ...], undo: bool, dataset: str, as_json: bool) -> None:
    """Put your own words before a memory. With "-", read them from standard input.

    \b
    Example:
      cognee-memd correct 3fa94c1e07b2 "The real cause was the connection pool."
    """
    words = text_of(text)
    if bool(words.strip()) == undo:
        raise click.UsageError("give either the correction's text or --undo")
    report(Client().call("correct", id=bare_id(id), text=words, dataset=dataset), as_json)


@click.command()
@click.argument("id")
@click.option("--by", metavar="ID", default="", help="The memory that holds instead.")
@undo_option
@dataset_option
@json_option
def retire(id: str, by: str, undo: bool, dataset: str, as_json: bool) -> None:
    """Say that a memory no longer holds. It is kept, as history.

    \b
    Example:
      cognee-memd retire 3fa94c1e07b2
    """
    if by and undo:
        raise click.UsageError("give either --by or --undo")
    params = {"id": bare_id(id), "by": bare_id(by), "retired": not undo, "dataset": dataset}
    report(Client().call("retire", None, **params), as_json)


@click.command()
@click.argument("action", type=click.Choice(list(VERDICTS)), required=False)
@click.argument("id", required=False)
@click.option("--all", "settled", is_flag=True, help="List the settled ones too.")
@dataset_option
@json_option
def disputes(action: str, id: str, settled: bool, dataset: str, as_json: bool) -> None:
    """List the memories that you called wrong in a chat, or settle one.

    To uphold a dispute retires the memory. To dismiss it lets the memory stand.

    \b
    Examples:
      cognee-memd disputes
      cognee-memd disputes dismiss 3fa94c1e07b2
    """
    if action and not id:
        raise click.UsageError(f"give the id of the memory whose dispute to {action}")
    if action:
        params = {"id": bare_id(id), "verdict": VERDICTS[action], "dataset": dataset}
        report(Client().call("disputes.settle", None, **params), as_json)
        return
    found = Client().call("disputes", settled=settled, dataset=dataset)
    if as_json:
        print_json(found)
        return
    for each in found:
        heading = (each["id"], local_time(each["time"]), each["project"], each["verdict"])
        say(one_line("  ".join(filter(None, heading)), PREVIEW_CHARS), bold=True)
        say(f"{each['text']}\nYou said: {each['words']}", indent=2)
    settle = "Settle one with `cognee-memd disputes uphold ID` or `disputes dismiss ID`."
    say(settle if found else "No memory is disputed.")


def report(marks: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(marks)
        return
    retired = f"replaced by {marks['replaced_by']}" if marks["replaced_by"] else "retired"
    names = {"pinned": "pinned", "replaced": retired, "correction": "corrected"}
    held = [name for field, name in names.items() if marks[field]]
    held += ["disputed"] if marks["dispute"] and not marks["replaced"] else []
    say(f"{marks['id']} is {' and '.join(held)}." if held else f"{marks['id']} has no marks.")
    if source := marks["follows"]:
        say(f"It retells {source}, and follows the marks of that memory.")
    if marks["retold_in"] and set(held) - {"pinned"}:
        say(f"The turns that retold it will say so too: {', '.join(marks['retold_in'])}.")
