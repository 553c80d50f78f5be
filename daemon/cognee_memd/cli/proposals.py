"""`proposals`."""

import click

from cognee_memd.base.display import local_time, one_line
from cognee_memd.cli.memories import bare_id
from cognee_memd.cli.output import count, dataset_option, json_option, print_json, say
from cognee_memd.cli.results import PREVIEW_CHARS
from cognee_memd.rpc.client import Client


@click.command()
@click.argument("action", type=click.Choice(["accept", "decline"]), required=False)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@click.option("--all", "every", is_flag=True, help="Accept or decline all that are listed.")
@dataset_option
@json_option
def proposals(action: str, ids: tuple[str, ...], every: bool, dataset: str, as_json: bool) -> None:
    """List the changes that an agent or an import asked for, or settle them.

    \b
    Examples:
      cognee-memd proposals
      cognee-memd proposals accept 3fa94c1e07b2
      cognee-memd proposals decline --all
    """
    if bool(action) != bool(ids or every) or (ids and every):
        raise click.UsageError("give accept or decline, with either ids or --all")
    client = Client()
    found = [] if ids else client.call("proposals", dataset=dataset)
    if action:
        result = {"settled": [bare_id(id) for id in ids] or [each["id"] for each in found]}
        accept, result["pending"] = action == "accept", []
        if chosen := result["settled"]:
            result = client.call("proposals.settle", None, ids=chosen, accept=accept)
        if as_json:
            print_json(result)
        else:
            done = f"{'Accepted' if accept else 'Declined'} {count(len(chosen), 'proposal')}."
            say("\n".join([done, *result["pending"]]))
        return
    if as_json:
        print_json(found)
        return
    for each in found:
        heading = (each["id"], local_time(each["time"]), each["project"])
        say(one_line("  ".join(filter(None, heading)), PREVIEW_CHARS), bold=True)
        say(f"An {each['source']} asks to {each['verb']} {each['memory']}:", indent=2)
        say(each["about"], indent=4)
        if each["text"]:
            say("In favour of:" if each["change"] == "retire" else "With these words:", indent=2)
            say(each["text"], indent=4)
    settle = "Settle one with `cognee-memd proposals accept ID` or `proposals decline ID`."
    say(settle if found else "No change waits for you.")
