"""Hooks as whole processes: on real calls, beside a usual hook, and under load."""

import json
import subprocess
import sys
import threading

from tests.bench import real_calls
from tests.bench.measuring import (
    BARE,
    HOOK,
    installed,
    p50,
    p99,
    row,
    scratch_home,
    time_in_turn,
    write_history,
)
from tests.harness import CHECKOUT, MODEL_CACHE, fetch_model, wait_for
from tests.server.launching import server_status, use

ROUNDS = 200
OTHERS = ("a failed call", "Stop", "SubagentStart", "SubagentStop", "PreCompact", "SessionEnd")
TARGETS = {"capture": 1.25} | dict.fromkeys([*OTHERS, "status line"])
# A hook with no daemon, as such hooks are usually written.
BASELINE = """
import json, os, sqlite3, sys, urllib.request
event = json.load(sys.stdin)
db = sqlite3.connect(os.path.expanduser("~/baseline.db"))
db.execute("PRAGMA journal_mode = WAL")
db.execute("PRAGMA synchronous = NORMAL")
db.execute("CREATE TABLE IF NOT EXISTS events (session, payload)")
db.execute("INSERT INTO events VALUES (?, ?)", (event["session_id"], json.dumps(event)))
db.commit()
"""
SERVER = """
import json
from tests.server.fake import FakeServer
server = FakeServer()
print(json.dumps(server.settings), flush=True)
server.serve_forever()
"""


def against_others(home):
    baseline = [sys.executable, "-IS", "-c", BASELINE]
    bare, hook, usual = time_in_turn(home, [BARE, HOOK, baseline], ROUNDS)
    assert home.status()["stored"]["steps"] == ROUNDS
    for name, of, target in ("p50", p50, 1.25), ("p99", p99, 2):
        detail = f"{of(hook):.1f} ms, bare {of(bare):.1f} ms"
        row(f"capture hook {name}, against bare", detail, of(hook) / of(bare), "x", at_most=target)
    detail = f"{p50(hook):.1f} ms, baseline {p50(usual):.1f} ms"
    row("faster than a hook with no daemon", detail, p50(usual) / p50(hook), "x", at_least=3)


def under(load, home, quiet_p99, going):
    [hook] = time_in_turn(home, [installed(home)], ROUNDS, going)
    detail = f"{p99(hook):.1f} ms, {len(hook)} hooks"
    row(f"capture p99 during {load}, vs quiet", detail, p99(hook) / quiet_p99, "x", at_most=2)


def during_syncs(home, quiet_p99):
    def sync_again_and_again():
        while not done.is_set():
            home.call("sync")

    done = threading.Event()
    syncing = threading.Thread(target=sync_again_and_again)
    syncing.start()
    under("syncs", home, quiet_p99, syncing.is_alive)
    done.set()
    syncing.join()


def during_an_upload(home, quiet_p99):
    """To a stand-in that answers at once, which keeps the daemon busier than a real server does."""
    server = home.spawn(sys.executable, "-c", SERVER, cwd=CHECKOUT, stdout=subprocess.PIPE)
    settings = use(home, json.loads(server.stdout.readline()))
    home.cli("server", "upload", input="y\n")
    pending = server_status(home)["pending"]
    under("an upload", home, quiet_p99, lambda: True)
    assert 0 < server_status(home)["pending"] < pending
    settings.unlink()
    server.kill()


def main():
    real_calls.against_bare(TARGETS)
    with scratch_home() as home:
        home.start()
        # Or this process would be the chats' agent, and it also runs the user's own commands.
        home.env["CLAUDE_PID"] = str(home.agent().pid)
        against_others(home)
        quiet_p99 = p99(time_in_turn(home, [installed(home)], ROUNDS)[0])
        during_syncs(home, quiet_p99)
        history = write_history(home.path / "history.jsonl", 5_000)
        command = [sys.executable, "-m", "cognee_memd", "import", history]
        importing = home.spawn(*command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_for(lambda: home.status()["stored"]["turns"] > 10)
        under("an import", home, quiet_p99, lambda: importing.poll() is None)
        assert importing.wait() == 0
        during_an_upload(home, quiet_p99)

        home.cli("stop")
        fetch_model()
        home.env["HF_HOME"] = str(MODEL_CACHE)
        home.start()
        waiting = home.status()["embeddings"]["waiting"]
        wait_for(lambda: home.status()["embeddings"]["waiting"] < waiting)
        under("embedding", home, quiet_p99, lambda: True)
        assert home.status()["embeddings"]["waiting"] > 0
