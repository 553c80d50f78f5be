"""`projects`, and `index` for their code."""

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from cognee_memd.base.display import local_time, one_line
from cognee_memd.base.errors import UserError
from cognee_memd.cli.output import count, json_option, print_json, say
from cognee_memd.rpc.client import Client

LINE_CHARS = 600


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def projects(context: click.Context, as_json: bool) -> None:
    """List the projects in memory, or join two that are one.

    A repository is known by its first commit and its remote. Clones of one starter are one
    project until they have remotes of their own. An edit is explained in the repository of its
    file, wherever the chat began, and a submodule is a repository of its own.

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

    You need it after cloning your own fork or a repository that has a new address, moving a
    folder that is no repository, rewriting the first commit, or importing transcripts of a
    folder that has since moved.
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


PROGRESS_SECONDS = 0.25
CLEAR_LINE = "\r\x1b[K"


@click.command()
@click.argument("path", required=False, type=click.Path(readable=False))
@click.option("--list", "listing", is_flag=True, help="List the indexed repositories.")
@click.option("--remove", is_flag=True, help="Delete the graph of PATH's repository.")
@click.option("--show", is_flag=True, help="Print the summary of the file PATH.")
@json_option
def index(path: str | None, listing: bool, remove: bool, show: bool, as_json: bool) -> None:
    """Build a git repository's code graph, and keep it current.

    Before an agent reads a file there, it is told the file's symbols, what it calls and what
    depends on it. No model is called, and nothing is written in the repository.

    It reads Python, JavaScript, TypeScript, Go and Rust, and stores only paths, names and line
    numbers. It leaves out what git ignores, denied paths, symbolic links, and files that are
    minified or over 1 MiB.

    A call is linked only where imports lead to its definition, so a method called on a value, as
    in cart.pay(), is not. Nor are computed imports, sys.path changes, bundler aliases, Go's
    vendor folder, or Rust's #[path] and what its macros make.

    Index each worktree and submodule separately, and again after you move a repository.

    \b
    Examples:
      cognee-memd index
      cognee-memd index --show src/checkout.py
      cognee-memd index --remove ~/old-project
    """
    if listing + remove + show > 1:
        raise click.UsageError("give only one of --list, --remove and --show")
    if listing and path:
        raise click.UsageError("--list takes no path")
    if show and not path:
        raise click.UsageError("--show needs a file")
    client, path = Client(), path or "."
    if listing:
        result = client.call("index.list")
        text = "\n".join(map(describe, result)) or "No repository is indexed."
    elif remove:
        result = client.call("index.remove", None, path=path)
        text = f"Removed the code graph of {result['removed']}."
    elif show:
        result = client.call("index.show", None, path=path)
        text = result["summary"] or "It has no symbols, and no link to another file."
    else:
        with showing_progress(path):
            result = client.call("index.add", None, path=path)
        text = f"Parsed {count(result['parsed'], 'file')}.\n{describe(result)}"
    if as_json:
        print_json(result)
    else:
        say(text)


def describe(entry: dict[str, Any]) -> str:
    sizes = ", ".join(count(entry[f"{noun}s"], noun) for noun in ("file", "symbol", "link"))
    updated = f"; updated {local_time(entry['updated'])}" if entry["updated"] else ""
    lines = [entry["root"], f"  {sizes}{'; being indexed' if entry['indexing'] else updated}"]
    lines += [f"  {count(files, 'file')} skipped: {why}" for why, files in entry["skipped"].items()]
    return "\n".join(lines)


@contextmanager
def showing_progress(path: str) -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    done = threading.Event()
    reporter = threading.Thread(target=report_progress, args=(path, done), daemon=True)
    reporter.start()
    try:
        yield
    finally:
        done.set()
        reporter.join(PROGRESS_SECONDS)
        click.echo(CLEAR_LINE, nl=False, err=True)


def report_progress(path: str, done: threading.Event) -> None:
    while not done.wait(PROGRESS_SECONDS):
        with suppress(UserError):
            progress = Client(start=False).call("index.progress", path=path)
            read, total = progress["read"], progress["total"]
            stage = f"Parsing {read:,} of {total:,}" if read < total else "Linking"
            click.echo(f"{CLEAR_LINE}{stage if total else 'Listing files'}…", nl=False, err=True)
