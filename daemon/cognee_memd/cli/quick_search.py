"""`search` without click and msgspec, which take longer to load than all the rest takes to run.

Like the native shim, it handles only the usual case: plain arguments, and a daemon that answers.
For any other it prints nothing, and the full command runs. A search can safely be sent twice.
"""

import _socket
import json
import os
import sys

from cognee_memd import __version__
from cognee_memd.base.launch import SOCKET_NAME, launch_environment, state_path
from cognee_memd.cli.results import result_lines

PATIENCE_SECONDS = 15.0  # longer than the daemon waits for a server's results


def answered(arguments: list[str]) -> bool:
    try:
        return getattr(sys.stdout, "encoding", "") == "utf-8" and search(arguments)
    except KeyboardInterrupt:
        sys.exit("\nAborted!")
    except BrokenPipeError:
        os._exit(1)  # an orderly exit would flush again, and complain
    except OSError as error:
        sys.exit(f"Error: {error}")


def search(arguments: list[str]) -> bool:
    try:
        params, as_json = parse(arguments)
        results = json.loads(ask(params))["result"]
    except (ValueError, KeyError, OSError):
        return False
    if as_json:
        lines = [json.dumps(results, indent=2)]
    else:
        styled = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        lines = [
            f"\x1b[1m{line}\x1b[0m" if bold and styled else line
            for line, bold in result_lines(results)
        ]
    print(*lines, sep="\n", flush=True)
    return True


def parse(arguments: list[str]) -> tuple[dict[str, object], bool]:
    params: dict[str, object] = {}
    words, as_json, rest = [], False, iter(arguments)
    for word in rest:
        if word == "--json":
            as_json = True
        elif word == "--limit":
            params["limit"] = int(next(rest, ""))
        elif word == "--dataset" and (name := next(rest, "")):
            params["dataset"] = name
        elif word.startswith("-"):
            raise ValueError(word)
        else:
            words.append(word)
    if not words:
        raise ValueError("no query")
    return params | {"query": " ".join(words)}, as_json


def ask(params: dict[str, object]) -> bytes:
    env = launch_environment()
    caller = {"version": __version__, "env": env, "cwd": os.getcwd(), "pid": os.getpid()}
    request = {"jsonrpc": "2.0", "id": 1, "method": "search", "params": caller | params}
    connection = _socket.socket(_socket.AF_UNIX)
    try:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(os.path.join(state_path(), SOCKET_NAME))
        connection.sendall(json.dumps(request).encode() + b"\n")
        reply = b""
        while not reply.endswith(b"\n") and (more := connection.recv(1 << 20)):
            reply += more
        return reply
    finally:
        connection.close()
