"""The `cognee-memd` command."""

import sys


def main() -> None:
    if sys.argv[1:] == ["mcp"]:  # every chat keeps one running, so it does without click
        from cognee_memd.cli.mcp_pipe import main as run
    else:
        from cognee_memd.cli.commands import main as run
    run()
