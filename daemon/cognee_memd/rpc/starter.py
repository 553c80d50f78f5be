"""Starts the daemon when no service manager has. Of many clients at once, one starts it."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import ExitStack
from threading import Thread
from typing import IO

from cognee_memd.base import launch
from cognee_memd.base.errors import UserError
from cognee_memd.base.state import StateFolder, try_lock

START_SECONDS = 20.0
CONNECT_SECONDS = 1.0
POLL_SECONDS = 0.02
# The daemon serves every launch, so it gets this machine's variables and none of this launch's.
INHERITED_NAMES = {
    *("HOME", "PATH", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "XDG_CACHE_HOME"),
    *("CLAUDE_CONFIG_DIR", "NODE_EXTRA_CA_CERTS"),  # for the Claude observer
}
INHERITED_PREFIXES = ("LC_", "HF_", "SSL_CERT_", "UV_", "PIP_")
INHERITED_SUFFIXES = ("_PROXY", "_CA_BUNDLE")


def connect(state: StateFolder) -> socket.socket | None:
    with ExitStack() as on_failure:
        try:
            connection = on_failure.enter_context(socket.socket(socket.AF_UNIX))
            connection.settimeout(CONNECT_SECONDS)
            with state.socket_address() as address:
                connection.connect(address)
        except OSError as error:
            if launch.refused_socket(error):  # a daemon may well be running, so start none
                raise launch.Sandboxed from None
            return None
        on_failure.pop_all()
    return connection


def connect_or_start(state: StateFolder, environ: Mapping[str, str]) -> socket.socket:
    if connection := connect(state):
        return connection
    with open_start_lock(state) as start_lock:
        return wait_for_daemon(state, environ, start_lock)


def start_unless_starting(state: StateFolder, environ: Mapping[str, str]) -> None:
    with open_start_lock(state) as start_lock:
        if try_lock(start_lock):
            wait_for_daemon(state, environ, start_lock).close()


def open_start_lock(state: StateFolder) -> IO[bytes]:
    try:
        state.create()
        return os.fdopen(os.open(state.path / "start.lock", os.O_CREAT | os.O_RDWR, 0o600), "rb")
    except OSError as error:
        raise state.unwritable(error) from None


def wait_for_daemon(
    state: StateFolder, environ: Mapping[str, str], start_lock: IO[bytes]
) -> socket.socket:
    deadline = time.monotonic() + START_SECONDS
    started = None
    while time.monotonic() < deadline:
        if connection := connect(state):
            return connection
        if started is None:
            if try_lock(start_lock) and not state.daemon_lives():
                started = spawn(state, environ)
        elif started.returncode is not None and not state.daemon_lives():
            break
        time.sleep(POLL_SECONDS)
    raise UserError("the daemon did not start", "run `cognee-memd serve` to see why")


def spawn(state: StateFolder, environ: Mapping[str, str]) -> "subprocess.Popen[bytes]":
    inherited = {
        name: value
        for name, value in environ.items()
        if name in INHERITED_NAMES
        or name.startswith(INHERITED_PREFIXES)
        or name.upper().endswith(INHERITED_SUFFIXES)
    }
    daemon = subprocess.Popen(
        [sys.executable, "-I", "-m", "cognee_memd", "serve"],
        env=inherited | {"COGNEE_MEMD_HOME": str(state.path)},
        cwd="/",
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    # A client that lives on, such as the MCP server, must not collect dead daemons as zombies.
    Thread(target=daemon.wait, daemon=True).start()
    return daemon
