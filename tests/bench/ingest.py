"""Events a second from 32 clients, with group commit and with a commit for each event."""

import json
import selectors
import socket
import statistics
import time

from tests.bench.measuring import TEST_RUN, row, scratch_home
from tests.harness import hook_params

CLIENTS = 32
EVENTS_EACH = 100
RUNS = 3


def requests_of(chat):
    chat.prompt("Run the checkout tests")
    for number in range(EVENTS_EACH):
        # Each differs, so that no cache can stand in for the work.
        call = json.loads(json.dumps(TEST_RUN).replace("checkout", f"{chat.name[:4]}_{number}"))
        params = hook_params(chat.payload("PostToolUse", **call), env=chat.home.env)
        request = {"jsonrpc": "2.0", "id": 1, "method": "hook", "params": params}
        yield json.dumps(request).encode() + b"\n"


def events_a_second(*serve_options):
    """Each client keeps its connection, and waits for a reply before its next event."""
    with scratch_home() as home, selectors.DefaultSelector() as clients:
        home.start(*serve_options)
        queues = [iter(list(requests_of(home.chat()))) for _ in range(CLIENTS)]
        began = time.perf_counter()
        for queue in queues:
            client = socket.socket(socket.AF_UNIX)
            with home.state.socket_address() as address:
                client.connect(address)
            client.sendall(next(queue))
            clients.register(client, selectors.EVENT_READ, queue)
        while clients.get_map():
            for key, _ in clients.select():
                assert key.fileobj.recv(4096).endswith(b"\n")
                if request := next(key.data, None):
                    key.fileobj.sendall(request)
                else:
                    clients.unregister(key.fileobj)
                    key.fileobj.close()
        seconds = time.perf_counter() - began
        assert home.status()["stored"]["steps"] == CLIENTS * EVENTS_EACH
    return CLIENTS * EVENTS_EACH / seconds


def main():
    runs = [(events_a_second(), events_a_second("--max-batch", "1")) for _ in range(RUNS)]
    grouped, single = map(statistics.median, zip(*runs, strict=True))
    detail = f"{grouped:,.0f}/s, one by one {single:,.0f}/s"
    row("ingest, against a commit for each event", detail, grouped / single, "x")
