"""An MCP client that speaks the wire itself, for tests of the pipe and for benches."""

import json
import subprocess
import sys
from itertools import count

COMMAND = [sys.executable, "-m", "cognee_memd", "mcp"]


class Piped:
    def __init__(self, home, command=COMMAND, cwd=None, env=None):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        options = {"cwd": cwd or home.project(), "env": home.env | (env or {})}
        self.process = home.spawn(*command, **pipes, **options)
        self._ids = count()

    def write(self, line):
        self.process.stdin.write(line + b"\n")
        self.process.stdin.flush()

    def send(self, **message):
        self.write(json.dumps({"jsonrpc": "2.0", **message}).encode())

    def begin(self, method, **params):
        self.send(id=(id := next(self._ids)), method=method, params=params)
        return id

    def read(self):
        return json.loads(self.process.stdout.readline())

    def ask(self, method, **params):
        id = self.begin(method, **params)
        reply = self.read()
        assert reply["id"] == id
        return reply

    def open(self, version="2025-06-18"):
        client = {"name": "test", "version": "1"}
        reply = self.ask("initialize", protocolVersion=version, capabilities={}, clientInfo=client)
        self.agreed = reply["result"]["protocolVersion"]
        self.send(method="notifications/initialized")
        return self

    def call(self, tool, **arguments):
        """The tool's object, or its error's text."""
        return outcome(self.ask("tools/call", name=tool, arguments=arguments))


def outcome(reply):
    [content] = reply["result"]["content"]
    return content["text"] if reply["result"].get("isError") else json.loads(content["text"])
