"""`datasets` and `server`."""

import os
import time
from pathlib import Path
from typing import Any

import click

from cognee_memd.base.errors import UserError
from cognee_memd.base.state import launch_environment
from cognee_memd.cli.output import (
    count,
    dataset_option,
    json_option,
    print_json,
    print_problems,
    say,
)
from cognee_memd.cognee.api.replies import WITHOUT
from cognee_memd.rpc.client import Client
from cognee_memd.settings import Launches

POLL_SECONDS = 0.5
STARTING = ("stopped", "installing", "starting", "busy")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def datasets(context: click.Context, as_json: bool) -> None:
    """List datasets, switch a live session to another, or open one to a repository.

    \b
    Examples:
      cognee-memd datasets
      cognee-memd datasets switch payments
      cognee-memd search "retry limit" --dataset payments
    """
    if context.invoked_subcommand is None:
        context.invoke(list_datasets, as_json=as_json)


@datasets.command("list")
@json_option
def list_datasets(as_json: bool) -> None:
    """List the datasets on this machine and on the server. * marks the active one."""
    listing = Client().call("datasets.list", None)
    if as_json:
        print_json(listing)
        return
    for dataset in listing["datasets"]:
        notes = [f"{count(dataset['turns'], 'turn')} here"]
        if dataset["id"]:
            notes += ["shared with you" if dataset["shared"] else "yours", f"id {dataset['id']}"]
        say(f"{'*' if dataset['active'] else ' '} {dataset['name']}  ({', '.join(notes)})")
    if listing["server_error"]:
        say(f"The server's datasets are not listed: {listing['server_error']}", fg="yellow")


@datasets.command()
@click.argument("name")
@json_option
def allow(name: str, as_json: bool) -> None:
    """Let this repository's .cognee-memd.conf open NAME, which holds others' memories."""
    done = Client().call("datasets.allow", name=name)
    if as_json:
        print_json(done)
    else:
        say(f"Chats in this checkout now use dataset {done['dataset']}.")


@datasets.command()
@click.argument("name")
@click.option("--session", default="", metavar="ID", help="Which session, if several are live.")
@json_option
def switch(name: str, session: str, as_json: bool) -> None:
    """Sync a live session, and go on with it in the dataset with this name or id."""
    done = Client().call("datasets.switch", None, name=name, session=session)
    if as_json:
        print_json(done)
        return
    say(f"Session {done['session']} now uses dataset {done['dataset']}.")
    if done["sync_error"]:
        say(f"Its part in {done['previous']} is not synced yet: {done['sync_error']}", fg="yellow")


@click.group(invoke_without_command=True)
@json_option
@click.pass_context
def server(context: click.Context, as_json: bool) -> None:
    """Show and manage the cognee server that holds long-term memory.

    \b
    Examples:
      cognee-memd server
      cognee-memd server check
      cognee-memd server upload

    \b
    Its state is one of these. A fault is also a problem, with its fix.
      ok, embedded                  nothing is wrong
      stopped, installing,          the local server is not ready yet, or is
        starting, busy              building the graph
      not_started                   it could not be installed or started
      missing_url, bad_url          there is no URL, or it is not cognee's
      unreachable, not_responding   no connection; no reply
      server_error, improve_failed  it failed a request; it failed a sync
      wrong_cognee_key              it rejected COGNEE_API_KEY
      wrong_llm_key                 its model provider rejected its key
      key_unknown, other_user       writes wait for their own key or user
      rate_limited, budget_spent    a proxy, model or observer is at its limit
      forbidden, bad_dataset,       a request was refused, and the problem
        not_found, unsupported,     says why
        refused, too_large

    With --json, `lacks` names what an older or hosted server cannot do: delete_session,
    clear_history, identify_user or check_model. That holds nothing up. A fault's problem has the
    code server_STATE, or plain server_error.
    """
    if context.invoked_subcommand is None:
        show(Client().call("server.status"), as_json)
        if not as_json:
            mention_plugin_graph()


@server.command()
@json_option
def check(as_json: bool) -> None:
    """Try the server, its key, a write and its LLM key.

    This spends one model call, and creates the dataset if the server has none of that name.
    """
    report = Client().call("server.check", None)
    show(report, as_json)
    if report["server"]["state"] not in ("ok", "embedded"):
        raise SystemExit(1)


@server.command()
def start() -> None:
    """Install and start the local server now, and show how it goes."""
    mention_plugin_graph()
    start_local_server()


@server.command()
def retry() -> None:
    """Try everything again now, including what was set aside or waits for another key."""
    requeued = Client().call("server.retry", None)["requeued"]
    say(f"Trying again, with {count(requeued, 'record')} that had been set aside.")


@server.command()
@dataset_option
@click.option("--yes", is_flag=True, help="Upload without asking.")
def upload(dataset: str, yes: bool) -> None:
    """Send the history that was captured or imported without a server."""
    if not offer_upload(dataset, ask=not yes, agreed=yes):
        say("There is no local history to upload.")


@server.command()
@click.argument("url")
@click.confirmation_option(prompt="Its waiting writes and deletions will never be sent. Go on?")
def drop(url: str) -> None:
    """Give up on all that waits for the server at URL. Local memory is kept."""
    done = Client().call("server.drop", url=url)
    say(f"Dropped {count(done['dropped'], 'write')} for {url}.")
    if done["deletions"]:
        discarded = count(done["deletions"], "deletion")
        say(f"Discarded {discarded}: the server may still hold what you forgot.", fg="yellow")


def show(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    status = report["server"]
    say(
        " ".join(
            filter(None, [f"{status['state']}:", status["url"] or "no server", status["version"]])
        )
    )
    if dataset := status["wrote_to"]:
        say(f"write     a test entry reached dataset {dataset} and was read back")
    for ability in status["lacks"]:
        say(f"limit     it {WITHOUT[ability]}")
    if (cap := status["observer_daily_cap"]) is not None:
        say(f"observer  {status['observer_calls_today']} of {cap} calls used today")
    for queue in report["queues"]:
        say(f"queued    {count(queue['entries'], 'write')} for {queue['server']}")
    if status["pending_deletes"]:
        say(f"deleting  {count(status['pending_deletes'], 'forgotten turn')}")
    if status["local_only"]:
        say(f"local     {count(status['local_only'], 'record')}; see `cognee-memd server upload`")
    for record in report["set_aside"]:
        say(f"set aside {record['turn']}: {record['error']}")
    print_problems(report["problems"])


def mention_plugin_graph() -> None:
    """Someone who comes from cognee's own plugin would expect its memories to be here."""
    folder = Path(os.environ.get("SYSTEM_ROOT_DIRECTORY") or Path.home() / ".cognee/system")
    if any(folder.glob("databases/*")) and Launches().resolve(launch_environment()).mode != "cloud":
        say(
            f"The graph that cognee's own plugin built in {folder} is not carried over:"
            "\nmemory here starts without it, and its files are left as they are. To go on using"
            '\nit, see "A graph from cognee\'s own plugin" in docs/servers.md.',
            fg="yellow",
        )


def start_local_server() -> None:
    client, shown = Client(), ""
    client.call("server.start")
    while (report := client.call("server.status"))["server"]["state"] in STARTING:
        line = report["server"]["progress"] or report["server"]["state"]
        if line not in (shown, "stopped"):
            say(shown := line, indent=2)
        time.sleep(POLL_SECONDS)
    show(report, as_json=False)
    if not report["server"]["version"]:
        raise UserError("the local server is not running")


def offer_upload(dataset: str = "", ask: bool = True, agreed: bool = False) -> bool:
    """Return whether there is any history to ask about."""
    client = Client()
    preview = client.call("server.upload", dataset=dataset)
    history = preview["history"]
    if not history["entries"]:
        return False
    size = f"about {max(1, history['characters'] // 1000):,} KB of text"
    say(
        f"Dataset {preview['dataset']} holds {count(history['turns'], 'turn')} from"
        f" {count(history['sessions'], 'session')} ({size}) that are only on this machine."
    )
    say(f"Uploaded to {preview['server']}, they cost model calls and are open to its readers.")
    if agreed or (ask and click.confirm("Upload them?")):
        client.call("server.upload", dataset=dataset, through=history["through"])
        say("They are queued; `cognee-memd status` shows how far they have got.")
    else:
        say("They stay here. `cognee-memd server upload` sends them.")
    return True
