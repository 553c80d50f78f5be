"""The `cognee-memd` command. It loads only what the subcommand needs."""

import os
import sys

# Command: the module here that defines it, as a click command of that name.
COMMANDS = {
    "setup": "setup",
    "uninstall": "setup",
    "status": "status",
    "stats": "stats",
    "doctor": "setup",
    "search": "memories",
    "show": "memories",
    "why": "why",
    "decisions": "decisions",
    "timeline": "decisions",
    "remember": "memories",
    "pin": "marks",
    "correct": "marks",
    "retire": "marks",
    "disputes": "marks",
    "proposals": "proposals",
    "forget": "forget",
    "rules": "rules",
    "sync": "daemon",
    "datasets": "server",
    "projects": "projects",
    "server": "server",
    "index": "index",
    "import": "imports",
    "export": "exports",
    "ui": "ui",
    "mcp": "mcp",
    "serve": "daemon",
    "stop": "daemon",
    "completion": "completion",
}


def main() -> None:
    if sys.argv[1:2] == ["search"]:
        from cognee_memd.cli import quick_search

        if quick_search.answered(sys.argv[2:]):
            return
    from cognee_memd.cli.group import cli

    cli(prog_name="cognee-memd", color=False if os.environ.get("NO_COLOR") else None)
