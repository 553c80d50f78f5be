"""The state folder, and what else a client reads from its environment."""

import errno
import fcntl
import os
from collections.abc import Iterator, Mapping
from contextlib import chdir, contextmanager
from pathlib import Path
from threading import Lock
from typing import IO, NamedTuple

from cognee_memd.base.errors import UserError

PREFIXES = ("COGNEE_", "LLM_", "EMBEDDING_")
SOCKET_NAME = "memd.sock"
SPAWNED = "MEMD_SPAWNED"  # set for a daemon that a hook or a command starts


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
SANDBOX_VARIABLES = ("CODEX_SANDBOX", "CODEX_SANDBOX_NETWORK_DISABLED", "SANDBOX_RUNTIME")


class Sandboxed(UserError):
    def __init__(self) -> None:
        super().__init__(
            "this command runs in a sandbox, which keeps it from the daemon",
            "use the cognee-memd MCP tools (`search`, `show`, `why`, `overview`, `remember`,"
            " `status` and more), or ask the user to run it in their own terminal",
        )


class Deleted(FileNotFoundError):
    def __init__(self) -> None:
        super().__init__(errno.ENOENT, "it, or the home folder, has been deleted")


_not_to_be_made: set[Path] = set()


def refused_socket(error: OSError) -> bool:
    """A file's mode gives EACCES instead, and a missing daemon ENOENT or ECONNREFUSED."""
    return error.errno == errno.EPERM


def refused_write(error: OSError) -> bool:
    return error.errno in (errno.EROFS, errno.EPERM) and any(map(os.environ.get, SANDBOX_VARIABLES))


MAX_SOCKET_PATH_BYTES = 100  # sun_path holds 104 on macOS and 108 on Linux

_working_directory = Lock()


class StateFolder(NamedTuple):
    path: Path

    @classmethod
    def locate(cls, environ: Mapping[str, str] = os.environ) -> "StateFolder":
        return cls(Path(state_path(environ)))

    @property
    def database(self) -> Path:
        return self.path / "memd.db"

    @property
    def spool(self) -> Path:
        return self.path / "spool"

    @property
    def chats(self) -> Path:
        return self.path / "chats"

    @property
    def lessons_seen(self) -> Path:
        return self.path / "lessons-seen"

    @property
    def log(self) -> Path:
        return self.path / "memd.log"

    @property
    def socket(self) -> Path:
        return self.path / SOCKET_NAME

    @property
    def lock(self) -> Path:
        return self.path / "memd.lock"

    def create(self) -> None:
        if self.path not in _not_to_be_made:
            self.path.parent.mkdir(0o700, parents=True, exist_ok=True)
            self.path.mkdir(0o700, exist_ok=True)
        elif not self.path.exists():
            raise Deleted
        self.spool.mkdir(0o700, exist_ok=True)
        for folder in (self.path, self.spool):
            if folder.stat().st_mode & 0o077:
                folder.chmod(0o700)

    def never_create_again(self) -> None:
        """For a process that outlives its hook: what the user deletes meanwhile stays deleted."""
        _not_to_be_made.add(self.path)

    def unwritable(self, error: OSError) -> UserError:
        if refused_write(error):
            return Sandboxed()
        return UserError(
            f"cannot write in {self.path}: {error.strerror}",
            "free some disk space or make it writable, or set COGNEE_MEMD_HOME",
        )

    @property
    def socket_path_fits(self) -> bool:
        return len(os.fsencode(self.socket)) <= MAX_SOCKET_PATH_BYTES

    @contextmanager
    def socket_address(self) -> Iterator[str]:
        """The name to bind or connect to: relative, when the whole path is too long."""
        if self.socket_path_fits:
            yield str(self.socket)
        else:
            with _working_directory, chdir(self.path):
                yield self.socket.name

    def daemon_lives(self) -> bool:
        """A held lock proves it. Pids prove nothing: they are reused."""
        return is_locked(self.lock, fcntl.LOCK_SH)

    @contextmanager
    def keeping_awake(self) -> Iterator[None]:
        """For a client that needs the daemon even while it asks for nothing."""
        with open(os.open(self.path / "awake.lock", os.O_CREAT | os.O_RDONLY, 0o600)) as lock:
            fcntl.flock(lock, fcntl.LOCK_SH)
            yield

    def is_kept_awake(self) -> bool:
        return is_locked(self.path / "awake.lock", fcntl.LOCK_EX)


def is_locked(path: Path, against: int) -> bool:
    try:
        with path.open("r+b" if against == fcntl.LOCK_EX else "rb") as lock:  # as NFS demands
            fcntl.flock(lock, against | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    except (FileNotFoundError, NotADirectoryError):
        pass
    return False


def try_lock(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
