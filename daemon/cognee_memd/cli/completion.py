"""`completion`."""

import click
from click.shell_completion import BashComplete, FishComplete, ZshComplete

SHELLS = {"bash": BashComplete, "zsh": ZshComplete, "fish": FishComplete}


@click.command()
@click.argument("shell", type=click.Choice(list(SHELLS)))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands in your shell.

    \b
    Examples:
      eval "$(cognee-memd completion bash)"    # in ~/.bashrc
      cognee-memd completion fish | source
    """
    root = context.find_root().command
    click.echo(SHELLS[shell](root, {}, "cognee-memd", "_COGNEE_MEMD_COMPLETE").source())
