"""`mcp`."""

import click


@click.command()
def mcp() -> None:
    """Serve memory to any MCP client, on standard input and output.

    `setup` registers it with the agents that it finds. For another client:

    \b
      {"mcpServers": {"cognee-memd": {"command": "cognee-memd", "args": ["mcp"]}}}
    """
    from cognee_memd.cli.mcp_server import (
        server,  # the SDK is slow to import, and `--help` lists us
    )

    server.run()
