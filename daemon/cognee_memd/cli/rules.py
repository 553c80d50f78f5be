"""`rules`: lists the user's standing instructions, and settles suggested ones."""

from typing import Any

import click

from cognee_memd.base.display import one_line
from cognee_memd.cli.output import dataset_option, json_option, print_json, say
from cognee_memd.rpc.client import Client

MAX_CHARS = 600
SCOPES = {"project": "Rules", "everywhere": "Rules for all projects", "task": "For one chat only"}
STATES = {
    "suggested": "Suggested, not in force (`cognee-memd rules --confirm ID` or `--reject ID`)",
    "replaced": "Replaced",
    "retired": "Retired",
}
SOURCES = {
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

    Suggestions go to standard error, so that a redirect takes only the rules in force.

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
    return f"Already in {rule['written_in']}" if rule["written_in"] else SCOPES[rule["scope"]]


def item(rule: dict[str, Any]) -> str:
    notes = [
        rule["id"],
        f"said {rule['times']} times" * (rule["times"] > 1),
        SOURCES.get(rule["source"]),
        rule["replaced_by"] and f"replaced by {rule['replaced_by']}",
    ]
    return f"- {one_line(rule['text'], MAX_CHARS)} <!-- {', '.join(filter(None, notes))} -->"
