"""`projects`."""

from typing import Any

import click

from cognee_memd.base.display import local_time, one_line
from cognee_memd.cli.output import count, json_option, print_json, say
from cognee_memd.rpc.client import Client

LINE_CHARS = 600


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def projects(context: click.Context, as_json: bool) -> None:
    """List the projects in memory, or join two that are one.

    \b
    Examples:
      cognee-memd projects
      cognee-memd projects join /old/path/shop
    """
    if context.invoked_subcommand is None:
        context.invoke(list_projects, as_json=as_json)


@projects.command("list")
@json_option
def list_projects(as_json: bool) -> None:
    """List the projects of every dataset, the latest first."""
    found = Client().call("projects")
    if as_json:
        print_json(found)
        return
    for project in found:
        print_project(project)
    if not found:
        say("No project has a memory yet.")


@projects.command()
@click.argument("project")
@click.argument("other", default=".")
@click.option("--yes", is_flag=True, help="Do not ask.")
@json_option
@click.pass_context
def join(context: click.Context, project: str, other: str, yes: bool, as_json: bool) -> None:
    """Make PROJECT and OTHER one project. OTHER is the one you are in, unless given.

    Give each by its id, its name or a folder. A join cannot be undone.
    """
    client, both = Client(), [project, other]
    if not yes and (apart := client.call("projects.join", projects=both, dry_run=True)["joined"]):
        names = " and ".join(f"{each['id']} ({count(each['turns'], 'turn')})" for each in apart)
        click.confirm(one_line(f"Join {names} for good?", LINE_CHARS), abort=True, err=True)
    done = client.call("projects.join", projects=both)
    if as_json or (context.parent and context.parent.params["as_json"]):
        print_json(done)
    elif done["joined"]:
        say(one_line(f"Joined. The project's id is {done['id']}", LINE_CHARS))
    else:
        say("They are one project already.")


def print_project(project: dict[str, Any]) -> None:
    parts = [project["name"], count(project["turns"], "turn"), local_time(project["active"])]
    parts += ["(you are here)"] if project["current"] else []
    say("  ".join(one_line(part, LINE_CHARS) for part in parts), bold=True)
    say(f"id      {one_line(project['id'], LINE_CHARS)}", indent=2)
    for folder in project["folders"]:
        say(f"folder  {one_line(folder, LINE_CHARS)}", indent=2)
