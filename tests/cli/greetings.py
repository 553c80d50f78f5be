"""Records the MCP library's answers that never vary: `python -m tests.cli.greetings`."""

import json
from pathlib import Path

import anyio
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS, MODERN_PROTOCOL_VERSIONS

from cognee_memd.cli.mcp_pipe import GREETINGS, OTHER_VERSIONS, VERSION_KEY
from cognee_memd.daemon.mcp.exchange import answer

LISTS = ("tools/list", "prompts/list", "resources/list", "resources/templates/list")


def request(method, **params):
    return {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}


def initialize(version):
    client = {"name": "any", "version": "1"}
    return request("initialize", protocolVersion=version, capabilities={}, clientInfo=client)


def questions():
    yield OTHER_VERSIONS, initialize(OTHER_VERSIONS), None
    for version in HANDSHAKE_PROTOCOL_VERSIONS:
        yield version, initialize(version), None
        for method in ("ping", *LISTS):
            yield version, request(method), initialize(version)
    for version in MODERN_PROTOCOL_VERSIONS:
        envelope = {VERSION_KEY: version, "io.modelcontextprotocol/clientCapabilities": {}}
        for method in ("server/discover", *LISTS):
            yield version, request(method, _meta=envelope), None


async def recorded():
    entries = {}
    for version, asked, opening in questions():
        method, result = asked["method"], (await answer(asked, opening, call=None))["result"]
        entry = {"method": method, "versions": [], "result": result}
        entries.setdefault((method, json.dumps(result)), entry)["versions"].append(version)
    return list(entries.values())


if __name__ == "__main__":
    lines = ",\n".join(map(json.dumps, anyio.run(recorded)))
    Path(GREETINGS).write_text(f"[\n{lines}\n]\n")
