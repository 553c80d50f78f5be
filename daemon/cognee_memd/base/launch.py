"""What a client reads from its environment. It loads nothing more, so a command starts quickly."""

import os
from collections.abc import Mapping

PREFIXES = ("COGNEE_", "LLM_", "EMBEDDING_")
SOCKET_NAME = "memd.sock"


def launch_environment(environ: Mapping[str, str] = os.environ) -> dict[str, str]:
    """The part of an environment that a client sends with each request."""
    return {
        name: value
        for name, value in environ.items()
        if name.startswith(PREFIXES) or name == "HOME"
    }


def state_path(environ: Mapping[str, str] = os.environ) -> str:
    # The shims and the OpenCode plugin follow the same rule. A relative value starts at the home
    # folder, so that every working directory finds the same daemon.
    named = environ.get("COGNEE_MEMD_HOME") or ".cognee/memd"
    return os.path.join(environ.get("HOME") or os.path.expanduser("~"), named.removeprefix("~/"))
