"""Two copies of cognee-memd in one agent's settings, as when a container mounts the host's.

A copy is known by its Python. Each has hooks of its own, which do nothing where that Python is
missing. Where there is room for only one command, that tries each copy in turn.
"""

import shlex
from typing import Any

from cognee_memd.hosts.config.installation import (
    HOME_VARIABLE,
    Installation,
    python_in,
    shell_command,
)

OR = " || "
SHELL = "/bin/sh"


def theirs_in(line: str, installation: Installation) -> list[str]:
    """Those of a line's alternatives that run on another machine."""
    alternatives = line.removeprefix("{ ").split(OR)
    return [each for each in alternatives if installation.is_elsewhere(python_in(each))]


def shared_server(installation: Installation, entry: Any, with_ours: bool) -> dict[str, Any]:
    """The fields of an MCP entry that serves the other machines' copies. Empty without any."""
    commands = theirs_in(line_of(entry), installation)
    if not commands:
        return {}
    if with_ours:
        commands.append(shell_command(installation.variables, installation.command("mcp")))
    if len(commands) > 1:
        return {"command": SHELL, "args": ["-c", OR.join(sorted(commands))], "env": {}}
    words = shlex.split(commands[0])
    name, _, folder = words[0].partition("=")
    env = {name: folder} if name == HOME_VARIABLE else {}
    program, *arguments = words[len(env) :]
    return {"command": program, "args": arguments, "env": env}


def line_of(entry: Any) -> str:
    match entry:
        case {"command": "/bin/sh", "args": ["-c", str(line)]}:
            return line
        case {"command": program, "args": [*arguments]}:
            env = entry.get("env")
            folder = env.get(HOME_VARIABLE) if isinstance(env, dict) else None
            variables = {HOME_VARIABLE: str(folder)} if folder else {}
            return shell_command(variables, map(str, [program, *arguments]))
    return ""
