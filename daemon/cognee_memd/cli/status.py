"""`status`."""

from typing import Any

import click

from cognee_memd.base.display import local_time
from cognee_memd.capture.last_hooks import TITLES
from cognee_memd.cli.output import count, json_option, print_json, print_notes, print_problems, say
from cognee_memd.rpc.client import Client, NoReply, NotRunning
from cognee_memd.search.model import NO_RUNTIME

REPLY_SECONDS = 8.0
MAX_QUEUE_LINES = 5
MAX_SESSION_LINES = 12


@click.command()
@json_option
def status(as_json: bool) -> None:
    """Show health, live sessions, the sync queue and any problems.

    \b
    Examples:
      cognee-memd status
      cognee-memd status --json | jq .problems
    """
    report = fetch_status()
    if as_json:
        print_json(report)
    else:
        print_status(report)


def fetch_status() -> dict[str, Any]:
    """It never starts the daemon. Without one, it reads what the state folder holds."""
    client = Client(start=False)
    try:
        return dict(client.call("status", REPLY_SECONDS))
    except (NotRunning, NoReply):
        from cognee_memd.cli.status_at_rest import status_at_rest  # slow to load

        return status_at_rest(client.state)


def print_status(report: dict[str, Any]) -> None:
    problems = report["problems"]
    health = count(len(problems), "problem") if problems else "healthy"
    if report["running"]:
        headline = f"{health} (pid {report['pid']})"
    else:
        headline = "not running; the next hook or command starts it"
    colour = "red" if problems else "green" if report["running"] else "yellow"
    say(f"cognee-memd {report['version']}: {headline}", fg=colour, bold=True)

    stored, done = report["stored"], report["syncs"]
    capture = "" if report["capture"] else ", capture off"
    row("memory", f"{report['mode']}, dataset {report['dataset']}{capture}")
    size = f"{report['disk_bytes'] / 1e6:,.1f} MB in {report['home']}"
    row("stored", f"{count(stored['turns'], 'turn')}, {count(stored['steps'], 'step')}; {size}")
    if embeddings := report["embeddings"]:
        row("search", describe_search(embeddings, stored["turns"]))
    if (deriving := report["deriving"]) and deriving["waiting"]:
        done_so_far = f"{deriving['turns'] - deriving['waiting']:,} of {deriving['turns']:,} turns"
        row("indexing", f"{done_so_far} are up to date; recall goes on meanwhile")
    if report["mode"] != "embedded" and (server := report["server"]):
        row("server", describe_server(server))
    if "last_heard" in report:  # an older daemon has none
        heard = ", ".join(TITLES.get(name, name) for name in report["last_heard"])
        row("agents", heard or "none has connected; see `cognee-memd doctor`")
    live = [describe_session(session) for session in reversed(report["sessions"])]
    if len(live) > MAX_SESSION_LINES:
        live[MAX_SESSION_LINES:] = [f"and {len(live) - MAX_SESSION_LINES} older ones (see --json)"]
    row("sessions", *live)
    queue = [
        f"{sync['trigger']} sync of {sync['session'][:8]}: {sync['state']}"
        for sync in report["sync_queue"][:MAX_QUEUE_LINES]
    ]
    row(
        "queue",
        f"{report['pending']:,} pending, {count(len(report['sync_queue']), 'sync')}",
        *queue,
    )
    last = report["last_sync"]
    totals = f"{done['final']} final, {done['auto']} automatic, {done['manual']} manual"
    row(
        "last sync",
        f"{local_time(last['time'])}, {last['trigger']} ({totals})" if last else "none yet",
    )
    if reader := report.get("reader"):  # an older daemon has none
        row("reader", *describe_reader(reader))
    if waiting := report["proposals"]:
        row("waiting", f"{count(waiting, 'proposed change')}; see `cognee-memd proposals`")
    print_notes(report["notes"])
    print_problems(problems)


def row(label: str, *lines: str) -> None:
    for number, line in enumerate(lines or ["none"]):
        say(f"{'' if number else label:<10}{line}")


def describe_session(session: dict[str, Any]) -> str:
    every, since = session["sync_every"], session["since_sync"]
    progress = f"{since}/{every} to the next sync" if every else f"{since} since the last sync"
    if every and since >= every:
        progress += ", which waits for its cooldown"
    where = f"{session['host']} in {session['project']}, {session['dataset']}"
    return f"{session['id'][:8]} {where}: {progress}"


def describe_reader(reader: dict[str, Any]) -> list[str]:
    today, cap = reader["today"], reader["daily_calls"]
    lines = [reader["name"]]
    if reader["name"] != "off" or today["calls"]:
        tokens = count(today["input_tokens"] + today["output_tokens"], "token")
        lines[0] += f"; today {today['calls']:,} of {count(cap, 'call')}, {tokens}"
    if reader["queued"]:
        until = " until tomorrow" if today["calls"] >= cap else ""
        lines.append(f"{count(reader['queued'], 'chat')} queued{until}")
    if unread := reader["unread_chats"]:
        lines.append(f"{count(unread, 'unread chat')} in this project; see `cognee-memd learn`")
    return lines


def describe_search(embeddings: dict[str, Any], turns: int) -> str:
    if embeddings["state"] == "unsupported":
        return f"keywords only ({NO_RUNTIME})"
    if embeddings["state"] != "ready":
        return f"keywords only (the embedding model is {embeddings['state']})"
    waiting = embeddings["waiting"]  # with the lessons, which are few and go first
    so_far = f"{max(0, turns - waiting):,} of {count(turns, 'turn')} embedded"
    backlog = f"; {so_far}, and keywords find the rest" if waiting else ""
    return f"keywords and {embeddings['model']}{backlog}"


def describe_server(server: dict[str, Any]) -> str:
    details = [
        f"{name.replace('_', ' ')} {' and '.join(value) if name == 'lacks' else value}"
        for name, value in server.items()
        if value and name != "state"
    ]
    return ", ".join([server["state"], *details])
