"""`cognee-memd mcp`: carries an MCP client's requests to the daemon, which runs the tools.

Each request goes on a connection of its own, with all that is needed to answer it. So the daemon
may stop between any two, and a silent pipe does not keep it alive.

Codex waits one second for the tools, and a daemon takes longer to start. So the library's answers
that never vary are on file: `python -m tests.cli.greetings` records them.
"""

import json
import os
import signal
import sys
from _thread import allocate_lock
from contextlib import suppress

GREETINGS = os.path.join(os.path.dirname(__file__), "mcp_greetings.json")
OTHER_VERSIONS = "*"
VERSION_KEY = "io.modelcontextprotocol/protocolVersion"  # where no `initialize` comes first
SECONDS = 60.0
SLOW_SECONDS = 600.0
SLOW_TOOLS = ("datasets", "forget", "learn", "sync")  # they may wait for a server
INTERNAL_ERROR = -32603

TYPE_CHECKING = False  # loading `typing` would add a tenth to the start
if TYPE_CHECKING:
    from typing import Any

    from cognee_memd.rpc.client import Client

    Json = dict[str, Any]


def main() -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    pipe = Pipe()
    for line in sys.stdin.buffer:
        try:
            message = json.loads(line.decode(errors="replace"))
        except (ValueError, RecursionError):
            continue  # it has no id that an answer could name
        if isinstance(message, dict) and "method" in message:
            pipe.take(message)


class Pipe:
    def __init__(self) -> None:
        with open(GREETINGS, "rb") as file:
            self._greetings = json.load(file)
        self._opening: Json | None = None  # the client's `initialize`
        self._version = ""  # and what that agreed on
        self._awaited: list[object] = []  # ids
        self._client: Client | None = None
        self._writing = allocate_lock()

    def take(self, message: "Json") -> None:
        method = message["method"]
        if "id" not in message:
            if method == "notifications/cancelled":
                self._settle(field(message, "params", "requestId"), None)
            return
        self._awaited.append(message["id"])
        version = field(message, "params", "_meta", VERSION_KEY) or self._version
        if method == "initialize":
            asked = field(message, "params", "protocolVersion")
            result = self._greeting(method, asked) or self._greeting(method, OTHER_VERSIONS)
            self._opening, self._version = message, result["protocolVersion"]
        else:
            result = self._greeting(method, version)
        if result is None:
            self._send_on(message, version)
        else:
            self._settle(message["id"], {"result": result})

    def _greeting(self, method: str, version: object) -> "Any":
        for each in self._greetings:
            if each["method"] == method and version in each["versions"]:
                return each["result"]
        return None

    def _send_on(self, request: "Json", version: str) -> None:
        from threading import Thread  # most chats call no tool

        from cognee_memd.base.errors import UserError
        from cognee_memd.rpc.client import Client, NoReply

        client = self._client = self._client or Client()
        tool = field(request, "params", "name") if request["method"] == "tools/call" else None
        listed = field(self._greeting("tools/list", version), "tools") or []
        reading = [None, *(each["name"] for each in listed if each["annotations"]["readOnlyHint"])]

        def call() -> "Any":
            seconds = SLOW_SECONDS if tool in SLOW_TOOLS else SECONDS
            return client.call("mcp", seconds, request=request, opening=self._opening)

        def answer() -> "Any":
            try:
                return call()
            except NoReply as error:
                if tool not in reading:
                    raise UserError(
                        error.cause, "see whether the change was made before you repeat it"
                    ) from None
                if isinstance(error.__context__, TimeoutError):
                    raise
                return call()

        def run() -> None:
            try:
                reply = answer()
            except Exception as error:  # whatever it is, the client must not be left waiting
                reply = failure(str(error), of_tool=bool(tool))
            self._settle(request["id"], reply)

        Thread(target=run).start()

    def _settle(self, id: object, reply: "Json | None") -> None:
        """A request is answered once, and not at all if the client has cancelled it."""
        with self._writing, suppress(BrokenPipeError):
            if id not in self._awaited:
                return
            self._awaited.remove(id)
            if reply is not None:
                print(json.dumps({**reply, "jsonrpc": "2.0", "id": id}), flush=True)


def field(value: "Any", *path: str) -> "Any":
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def failure(text: str, of_tool: bool) -> "Json":
    """A tool's failure is a result, so that the model reads it."""
    if of_tool:
        content = [{"type": "text", "text": text}]
        return {"result": {"content": content, "isError": True, "resultType": "complete"}}
    return {"error": {"code": INTERNAL_ERROR, "message": text}}
