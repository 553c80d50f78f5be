"""The list of commands. It loads only the one that is asked for."""

import gc
import os
from importlib import import_module
from typing import Any

import click

from cognee_memd import __version__
from cognee_memd.base.display import printable
from cognee_memd.base.errors import UserError

# Command: the module here that defines it, as a click command of that name.
COMMANDS = {
    "setup": "setup",
    "uninstall": "setup",
    "status": "status",
    "stats": "stats",
    "doctor": "setup",
    "search": "memories",
    "show": "memories",
    "why": "history",
    "decisions": "history",
    "timeline": "history",
    "remember": "memories",
    "learn": "learn",
    "pin": "curate",
    "correct": "curate",
    "retire": "curate",
    "disputes": "curate",
    "proposals": "curate",
    "forget": "forget",
    "rules": "curate",
    "lessons": "lessons",
    "sync": "daemon",
    "datasets": "server",
    "projects": "projects",
    "server": "server",
    "index": "projects",
    "import": "imports",
    "export": "exports",
    "ui": "ui",
    "mcp": "daemon",
    "serve": "daemon",
    "stop": "daemon",
    "completion": "completion",
}


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        defined = vars(import_module(f"{__package__}.{COMMANDS[cmd_name]}")).values()
        gc.freeze()  # or the exit would search all that is loaded for cycles
        return next(
            each for each in defined if isinstance(each, click.Command) and each.name == cmd_name
        )

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(printable(str(error))) from None
        except BrokenPipeError:
            raise
        except OSError as error:
            raise click.ClickException(printable(str(error))) from None


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="cognee-memd")
def cli() -> None:
    """Memory for coding agents that remembers why, not only what changed.

    \b
    Examples:
      cognee-memd setup
      cognee-memd search "checkout retries"
      cognee-memd why src/checkout.py:12

    Exit codes: 0 done, 1 failed, 2 wrong usage.
    """


def main() -> None:
    cli(prog_name="cognee-memd", color=False if os.environ.get("NO_COLOR") else None)
