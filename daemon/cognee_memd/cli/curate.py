"""The commands that settle what holds: `pin`, `correct`, `retire`, `rules` and the like."""

from typing import Any

import click

from cognee_memd.base.display import local_time, one_line
from cognee_memd.cli.memories import print_parts, text_of
from cognee_memd.cli.output import dataset_option, json_option, print_json, say
from cognee_memd.rpc.client import Client
from cognee_memd.rpc.wording import VERDICTS, bare_id

NONE_WAITS = "No change waits for you."
NAMED_SCOPES = ("task", "project", "everywhere")

undo_option = click.option("--undo", is_flag=True, help="Take the mark off again.")


@click.command()
@click.argument("id")
@undo_option
@dataset_option
@json_option
def pin(id: str, undo: bool, dataset: str, as_json: bool) -> None:
    """Hand a memory over at the start of every chat in its project.

    Chats start with the three newest pinned turns, and with as many pinned lessons as fit.
    Pinning a suggested lesson puts it in force.

    \b
    Example:
      cognee-memd pin 3fa94c1e07b2
    """
    report(Client().call("pin", id=bare_id(id), pinned=not undo, dataset=dataset), as_json)


@click.command()
@click.argument("id")
@click.argument("text", nargs=-1)
@click.option(
    "--scope",
    metavar="WHERE",
    multiple=True,
    help="Where a lesson holds: task (its chat), project, everywhere, or a path such as web/."
    " Repeat it for more paths.",
)
@undo_option
@dataset_option
@json_option
def correct(
    id: str, text: tuple[str, ...], scope: tuple[str, ...], undo: bool, dataset: str, as_json: bool
) -> None:
    """Put your own words before a memory. With "-", read them from standard input.

    On a lesson or a rule, they take its place. A correction has at most 2,000 characters, or 500
    for a rule. Of several, the newest counts.

    \b
    Examples:
      cognee-memd correct 3fa94c1e07b2 "The real cause was the connection pool."
      cognee-memd correct 3fa94c1e07b2 --scope everywhere
    """
    words = text_of(text)
    if bool(words.strip()) + bool(scope) + undo != 1:
        raise click.UsageError("give either the correction's text, --scope or --undo")
    method, params = ("scope", scope_params(scope)) if scope else ("correct", {"text": words})
    report(Client().call(method, id=bare_id(id), dataset=dataset, **params), as_json)


def scope_params(given: tuple[str, ...]) -> dict[str, Any]:
    """A bare word is never a path, so that a mistyped scope hides no lesson."""
    if len(given) == 1 and given[0] in NAMED_SCOPES:
        return {"scope": given[0]}
    if any(each.isalpha() for each in given):
        raise click.UsageError(
            f"--scope takes one of {', '.join(NAMED_SCOPES)}, or paths such as web/ and ./Makefile"
        )
    return {"scope": "paths", "files": given}


@click.command()
@click.argument("id")
@click.option("--by", metavar="ID", default="", help="The memory that holds instead.")
@undo_option
@dataset_option
@json_option
def retire(id: str, by: str, undo: bool, dataset: str, as_json: bool) -> None:
    """Say that a memory no longer holds. It is kept, as history.

    Retiring a rule that you said in a chat brings back the rule that it replaced.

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

    `uphold` retires the memory, `dismiss` lets it stand, and `reopen` takes either back.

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
        print_parts(*heading)
        say(f"{each['text']}\nYou said: {each['words']}", indent=2)
    settle = "Settle one with `cognee-memd disputes uphold ID` or `disputes dismiss ID`."
    say(settle if found else "No memory is disputed.")


def report(marks: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(marks)
        return
    say("\n".join([f"{marks['id']}: {marks['message']}", *marks["also"]]))
    if source := marks["follows"]:
        say(f"It retells {source}, and follows the marks of that memory.")
    if marks["retold_in"] and (marks["replaced"] or marks["correction"] or marks["dispute"]):
        say(f"The turns that retold it will say so too: {', '.join(marks['retold_in'])}.")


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
        result: dict[str, Any] = {
            "settled": [bare_id(id) for id in ids] or [each["id"] for each in found]
        }
        accept, result["pending"] = action == "accept", []
        if chosen := result["settled"]:
            result = client.call("proposals.settle", None, ids=chosen, accept=accept)
        if as_json:
            print_json(result)
        else:
            say("\n".join([result["message"], *result["also"]]) if chosen else NONE_WAITS)
        return
    if as_json:
        print_json(found)
        return
    for each in found:
        heading = (each["id"], local_time(each["time"]), each["project"])
        print_parts(*heading)
        say(f"An {each['source']} asks to {each['verb']} {each['memory']}:", indent=2)
        say(each["about"], indent=4)
        if each["text"]:
            say("In favour of:" if each["change"] == "retire" else "With these words:", indent=2)
            say(each["text"], indent=4)
    settle = "Settle one with `cognee-memd proposals accept ID` or `proposals decline ID`."
    say(settle if found else NONE_WAITS)


MAX_CHARS = 600
SCOPES = {"project": "Rules", "everywhere": "Rules for all projects", "task": "For one chat only"}
STATES = {
    "suggested": "Suggested, not in force (`cognee-memd rules --confirm ID` or `--reject ID`)",
    "replaced": "Replaced",
    "retired": "Retired",
}
SOURCES = {
    "reader": "written by a model",
    "file": "from a rule file",
    "pasted": "from pasted text",
    "note": "from a note",
    "agent": "from an agent",
    "import": "from someone else's export",
}


@click.command()
@click.option("--all", "with_past", is_flag=True, help="Also the replaced, retired and unlikely.")
@click.option("--confirm", metavar="ID", help="Put a suggested or retired rule in force.")
@click.option("--reject", metavar="ID", help="Turn a suggestion down.")
@dataset_option
@json_option
def rules(with_past: bool, confirm: str, reject: str, dataset: str, as_json: bool) -> None:
    """List your standing instructions, as Markdown for CLAUDE.md or AGENTS.md.

    Suggestions, rules for one chat and rules that such a file already has go to standard error,
    so a redirect leaves them out.

    \b
    Examples:
      cognee-memd rules >> AGENTS.md
      cognee-memd rules --confirm 3fa94c1e07b2
    """
    if confirm and reject:
        raise click.UsageError("give --confirm or --reject, not both")
    if id := (confirm or reject or "").strip("[] "):
        rule = Client().call("rules.decide", id=id, confirm=bool(confirm), dataset=dataset)
        if as_json:
            print_json(rule)
        else:
            say(f"{rule['state'].capitalize()}: {one_line(rule['text'], MAX_CHARS)}")
            say("\n".join([rule["message"], *rule["also"]]))
        return
    found = Client().call("rules", all=with_past, dataset=dataset)
    if as_json:
        print_json(found)
        return
    groups: dict[str, list[str]] = {}
    for rule in found:
        groups.setdefault(title_of(rule), []).append(item(rule))
    lasting = (SCOPES["project"], SCOPES["everywhere"])
    for title in sorted(groups, key=lambda title: (title not in lasting, title)):
        click.echo("\n".join(["", f"## {title}", "", *groups[title]]), err=title not in lasting)
    if not found:
        click.echo('No rules yet. Say one in a chat, or run `remember --rule "…"`.', err=True)


def title_of(rule: dict[str, Any]) -> str:
    if rule["state"] != "in force":
        return STATES[rule["state"]]
    scope = "project" if rule["scope"] == "paths" else rule["scope"]
    return f"Already in {rule['written_in']}" if rule["written_in"] else SCOPES[scope]


def item(rule: dict[str, Any]) -> str:
    notes = [
        rule["id"],
        f"said {rule['times']} times" * (rule["times"] > 1),
        SOURCES.get(rule["writer"] if rule["writer"] in ("reader", "file") else rule["source"]),
        rule["replaced_by"] and f"replaced by {rule['replaced_by']}",
    ]
    is_unsaid = any(path not in rule["text"] for path in rule["files"])
    where = one_line(f"In `{'`, `'.join(rule['files'])}`:", MAX_CHARS) + " " if is_unsaid else ""
    return f"- {where}{one_line(rule['text'], MAX_CHARS)} <!-- {', '.join(filter(None, notes))} -->"
