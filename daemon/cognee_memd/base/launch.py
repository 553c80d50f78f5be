"""What a client reads from its environment."""

import errno
import os
from collections.abc import Mapping

from cognee_memd.base.errors import UserError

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


# What Codex and Claude Code set in theirs. A sandbox may allow all that we need, so these only
# explain a refusal.
VARIABLES = ("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "SANDBOX_RUNTIME")


class Sandboxed(UserError):
    def __init__(self) -> None:
        super().__init__(
            "this command runs in a sandbox, which keeps it from the daemon",
            "use the cognee-memd MCP tools (`search`, `show`, `why`, `overview`, `remember`,"
            " `status` and more), or ask the user to run it in their own terminal",
        )


def refused_socket(error: OSError) -> bool:
    """A file's mode gives EACCES instead, and a missing daemon ENOENT or ECONNREFUSED."""
    return error.errno == errno.EPERM


def refused_write(error: OSError) -> bool:
    return error.errno in (errno.EROFS, errno.EPERM) and any(map(os.environ.get, VARIABLES))
