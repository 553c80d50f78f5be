"""Recognises an agent's sandbox, which holds the model's commands but not hooks or MCP servers."""

import errno
import os

from cognee_memd.base.errors import UserError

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
