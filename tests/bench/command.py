"""The command and the MCP server as processes: how soon one answers, and what the other holds."""

import json
import subprocess
import sys
from pathlib import Path

import psutil

from tests.bench.measuring import BARE, p50, row, scratch_home, time_in_turn, write_history
from tests.harness import DECISION, QUESTION, REASON

COMMAND = str(Path(sys.executable).with_name("cognee-memd"))
TURNS = 400
ROUNDS = 100
MCP_CALLS = 200


def search(home):
    plain = [COMMAND, "search", QUESTION]
    assert REASON in subprocess.check_output(plain, env=home.env, text=True)
    commands = {"search": plain, "why": [COMMAND, "why", QUESTION]}
    commands |= {name: [COMMAND, name] for name in ("decisions", "rules")}
    bare, *timings = time_in_turn(home, [BARE, *commands.values()], ROUNDS)
    for name, taken in zip(commands, timings, strict=True):
        detail = f"{p50(taken):.1f} ms, bare {p50(bare):.1f} ms"
        row(f"{name} p50, against bare", detail, p50(taken) / p50(bare), "x", at_most=6)


def mcp_memory(home):
    server = home.spawn(COMMAND, "mcp", stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def send(method, **rest):
        print(json.dumps({"jsonrpc": "2.0", "method": method, **rest}), file=server.stdin)
        server.stdin.flush()

    client = {"name": "bench", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    send("initialize", id=0, params=hello)
    assert "result" in json.loads(server.stdout.readline())
    send("notifications/initialized")
    process = psutil.Process(server.pid)
    row("RSS of the MCP server", "once connected", process.memory_info().rss / 1e6, " MB")
    for number in range(1, MCP_CALLS + 1):
        send("tools/call", id=number, params={"name": "search", "arguments": {"query": QUESTION}})
        assert REASON in server.stdout.readline()
    rss = process.memory_info().rss / 1e6
    row("RSS of the MCP server", f"after {MCP_CALLS} searches", rss, " MB")


def main():
    with scratch_home() as home:
        home.start()
        home.cli("import", write_history(home.path / "history.jsonl", TURNS))
        home.call("remember", text=DECISION)
        search(home)
        mcp_memory(home)
