"""`serve`, `stop`, `sync` and `mcp`."""

import time

import click
import psutil

from cognee_memd import __version__
from cognee_memd.base.errors import UserError
from cognee_memd.base.package import fingerprint
from cognee_memd.base.state import Sandboxed, StateFolder
from cognee_memd.cli import mcp_pipe
from cognee_memd.cli.output import count, json_option, print_json, say
from cognee_memd.rpc.client import Client, NoReply, NotRunning

REPLY_SECONDS = 5.0
STOP_SECONDS = 30.0


@click.command()
@click.option("--max-batch", type=click.IntRange(1), hidden=True)
def serve(max_batch: int | None) -> None:
    """Run the daemon in the foreground.

    You rarely need this: the service or the first hook starts it.

    \b
    Example:
      COGNEE_MEMD_HOME=/srv/memd cognee-memd serve
    """
    from cognee_memd.daemon import process  # slow to load
    from cognee_memd.store.database import MAX_BATCH

    process.serve(StateFolder.locate(), max_batch or MAX_BATCH)


@click.command()
def stop() -> None:
    """Stop the daemon. The next hook or command starts it again.

    \b
    Example:
      cognee-memd stop
    """
    say("Stopped." if stop_daemon() else "The daemon is not running.")


def stop_daemon() -> bool:
    """Return whether one was running."""
    client = Client(start=False)
    if not client.state.daemon_lives():
        return False
    try:
        pid = client.call("stop", REPLY_SECONDS, version="")["pid"]
    except (NotRunning, NoReply):
        pid = kill_lock_holder(client.state)
    deadline = time.monotonic() + STOP_SECONDS
    while client.state.daemon_lives() and holds_lock(pid, client.state):
        if time.monotonic() > deadline:
            kill_lock_holder(client.state)
        time.sleep(0.02)
    return True


def runs_other_code() -> bool:
    """Whether the daemon is of this release, but of another copy or from before a change.

    An older release hands over by itself, and a newer one is left alone.
    """
    try:
        status = Client(start=False).call("status", REPLY_SECONDS)
    except (NotRunning, NoReply, Sandboxed):
        return False
    except UserError:  # as when its files have gone from under it
        return True
    return bool(status["version"] == __version__ and status["code"] != fingerprint())


def kill_lock_holder(state: StateFolder) -> int:
    """For a daemon that does not answer. Killing it loses nothing that it has acknowledged."""
    noted = state.lock.read_text(errors="replace").strip()
    pid = int(noted) if noted.isdecimal() else 0
    if holds_lock(pid, state):
        psutil.Process(pid).kill()
    elif state.daemon_lives():
        raise UserError("the daemon does not answer", f"end the process that holds {state.lock}")
    return pid


def holds_lock(pid: int, state: StateFolder) -> bool:
    """A noted pid is only a hint: it counts if that process has the lock file open."""
    try:
        return any(
            file.path == str(state.lock.resolve()) for file in psutil.Process(pid).open_files()
        )
    except (psutil.Error, OverflowError):
        return False


@click.command()
@click.option("--session", default="", metavar="ID", help="Sync only this session.")
@json_option
def sync(session: str, as_json: bool) -> None:
    """Move sessions into long-term memory now.

    Inside an agent it syncs that chat. Elsewhere it syncs every live or failed session.

    \b
    Example:
      cognee-memd sync
    """
    synced = Client().call("sync", None, session=session)
    if as_json:
        print_json(synced)
    else:
        names = synced["sessions"]
        say(f"Synced {count(len(names), 'session')}." if names else "There is nothing to sync.")


@click.command()
def mcp() -> None:
    """Serve memory to any MCP client, on standard input and output.

    `setup` registers it with the agents that it finds. For another client:

    \b
      {"mcpServers": {"cognee-memd": {"command": "cognee-memd", "args": ["mcp"]}}}
    """
    mcp_pipe.main()
