"""`forget`."""

from contextlib import suppress
from typing import Any

import click

from cognee_memd.base.display import one_line
from cognee_memd.base.errors import UserError
from cognee_memd.cli.memories import PREVIEW_CHARS, print_heading
from cognee_memd.cli.output import dataset_option, json_option, print_json, say
from cognee_memd.rpc.client import Client
from cognee_memd.rpc.wording import bare_id, counted

YES = ("y", "yes")


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--find", metavar="QUERY", help="Search, and ask about each result.")
@click.option("--session", metavar="ID", help="Forget every turn of this session.")
@click.option("--yes", "-y", is_flag=True, help="Do not ask.")
@dataset_option
@json_option
def forget(
    ids: tuple[str, ...], find: str, session: str, yes: bool, dataset: str, as_json: bool
) -> None:
    """Delete memories for good, here and on the server.

    \b
    Examples:
      cognee-memd forget 3fa94c1e07b2 --yes
      cognee-memd forget --find "staging password"
    """
    if sum(map(bool, (ids, find, session))) != 1:
        raise click.UsageError("give ids, --find QUERY or --session ID")
    if find and yes:
        raise click.UsageError("--find asks about each result; to skip asking, give ids")
    if as_json and not yes:
        raise click.UsageError("--json cannot ask; add --yes")
    client = Client()
    if find:
        chosen = choose(client.call("search", query=find, dataset=dataset))
    else:
        chosen = [bare_id(id) for id in ids] or client.call("session.turns", session=session)
        if not chosen:
            raise UserError(f"session {session!r} has no turns", "`show ID` names a turn's session")
        if not yes:
            if ask := client.call("proposals.forget", ids=chosen, dataset=dataset):
                raise UserError("nothing was forgotten", f"{ask}. To delete, add --yes")
            confirm([client.call("show", id=id, dataset=dataset) for id in chosen])
    if not chosen:
        say("Nothing was forgotten.")
        return
    if not yes:
        copies = client.call("retellings", None, ids=chosen, dataset=dataset)
        chosen += choose_copies(copies)
    result = client.call("forget", None, ids=chosen, dataset=dataset)
    if as_json:
        print_json(result)
    else:
        say("\n".join([result["message"], *result["also"]]))
        if alike := " ".join(result["retold_in"]):
            say(f"Other turns say much the same. To forget those too: cognee-memd forget {alike}")
    if not result["wiped"]:
        raise UserError("the text is out of memory, but not yet gone from everywhere")


def choose_copies(copies: list[dict[str, Any]]) -> list[str]:
    """With no answer left to read, they lose only the sentences that repeat it."""
    chosen = []
    with suppress(EOFError):
        for copy in copies:
            print_heading(copy)
            for words in copy["repeated"]:
                say(f"“{one_line(words, PREVIEW_CHARS)}”", indent=2)
            question = "This turn repeats it, and loses those words. Forget all of it? [y/N]: "
            if input(question).strip().lower() in YES:
                chosen.append(copy["id"])
    return chosen


def choose(results: list[dict[str, Any]]) -> list[str]:
    chosen = []
    for found in results:
        print_heading(found)
        say(one_line(found["text"], PREVIEW_CHARS), indent=2)
        if click.confirm("Forget this?"):
            chosen.append(found["id"])
    return chosen


def confirm(memories: list[dict[str, Any]]) -> None:
    for memory in memories:
        print_heading(memory)
        words = (memory["lesson"] or {}).get("statement")
        say(one_line(words or f"{memory['prompt']} {memory['answer']}", PREVIEW_CHARS), indent=2)
    lessons = sum(bool(memory["lesson"]) for memory in memories)
    try:
        click.confirm(f"Forget {counted(len(memories) - lessons, lessons)} for good?", abort=True)
    except click.Abort:
        raise UserError("nothing was forgotten", "to forget without asking, add --yes") from None
