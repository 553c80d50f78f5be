"""The WAL test: events pour in while the viewer and MCP clients stay connected and keep asking.

`make soak` runs it with 100,000 events; test_storage.py runs a short form.
"""

import json
import subprocess
import sys
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor

from cognee_memd.daemon.status import LARGE_WAL_BYTES
from tests.harness import Home, wait_for
from tests.viewer.browser import Ui

EVENTS = 100_000
WRITERS = 4
MCP_CLIENTS = 2
EVENTS_PER_TURN = 20
LARGE_CALL = {"tool_name": "Bash", "tool_input": {"command": "make"}, "tool_response": "ok " * 2000}


def write_events(home, count):
    chat = home.chat()
    for number in range(count):
        if number % EVENTS_PER_TURN == 0:
            chat.prompt_id = str(uuid.uuid4())
            chat.send("UserPromptSubmit", prompt="make it")
        else:
            chat.send("PostToolUse", **LARGE_CALL)


def browse(home):
    ui = Ui(home).enter()

    def look():
        assert ui.post("/rpc/browse.sessions").status == 200

    return look


def search_over_mcp(home):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    server = home.spawn(sys.executable, "-m", "cognee_memd", "mcp", cwd=home.project(), **pipes)

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin)

    def call(method, **params):
        send(id=1, method=method, params=params)
        return json.loads(server.stdout.readline())["result"]

    def search():
        assert not call("tools/call", name="search", arguments={"query": "make"}).get("isError")

    client = {"name": "test", "version": "1"}
    call("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
    send(method="notifications/initialized")
    return search


def write_beside_readers(home, events):
    """Return the WAL's largest size, and how often the readers asked."""
    sizes = []
    home.project()
    readers = [browse(home), *(search_over_mcp(home) for _ in range(MCP_CLIENTS))]

    def keep_asking(ask):
        while not all(writer.done() for writer in writers):
            ask()
            sizes.append(home.wal_bytes())

    with ThreadPoolExecutor(WRITERS + len(readers)) as pool:
        writers = [pool.submit(write_events, home, events // WRITERS) for _ in range(WRITERS)]
        for task in [*writers, *[pool.submit(keep_asking, ask) for ask in readers]]:
            task.result()

    assert sum(home.status()["stored"].values()) == events
    assert 0 < max(sizes) <= LARGE_WAL_BYTES, f"the WAL reached {max(sizes):,} bytes"
    wait_for(lambda: home.wal_bytes() == 0)
    for ask in readers:  # they were connected throughout
        ask()
    return max(sizes), len(sizes)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Home(folder) as home:
        home.start()
        largest, reads = write_beside_readers(home, EVENTS)
        print(
            f"{EVENTS:,} events beside {reads:,} reads: the WAL reached {largest / 1e6:.0f} MB"
            f" in a database of {home.state.database.stat().st_size / 1e6:.0f} MB, and shrank to 0"
        )
