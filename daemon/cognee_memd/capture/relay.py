"""The process that takes a request over from a shim. It reads stdin and replies on stdout.

Redacting needs imports that cost ten hooks' time, and a hung daemon is waited for in vain. So one
relay leads, and does that for all. The others pass it their request and their shim's pipe, and
leave as soon as the event is safe.
"""

import os
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from importlib import import_module
from threading import Thread

from cognee_memd.base.state import StateFolder, try_lock

SOCKET = "relay.sock"  # in the state folder
BACKLOG = 1024
PASS_ON_SECONDS = 30.0  # after which the leader counts as hung
POLL_SECONDS = 0.05


def relay(state: StateFolder, line: bytes, shim: int, on_safe: Callable[[], None]) -> None:
    from cognee_memd.capture import fallback

    reply = fallback.take_over(state, line, on_safe)
    on_safe()  # also for an event that was refused
    with suppress(OSError):  # the shim may have given up
        os.write(shim, reply)
    os.close(shim)
    fallback.start_daemon(state)


def pass_on(line: bytes, shim: int) -> bool:
    """Return whether the leader has made the event safe. If not, its id allows another try."""
    with suppress(OSError), socket.socket(socket.AF_UNIX) as leader:
        leader.settimeout(PASS_ON_SECONDS)
        leader.connect(SOCKET)
        socket.send_fds(leader, [b"."], [shim])
        leader.sendall(line)
        leader.shutdown(socket.SHUT_WR)
        return bool(leader.recv(1))
    return False


def relay_for_another(state: StateFolder, other: socket.socket) -> None:
    def let_it_go() -> None:
        with suppress(OSError):
            other.send(b".")

    with suppress(OSError, ValueError), other, other.makefile("rb") as requests:
        other.settimeout(PASS_ON_SECONDS)
        [shim] = socket.recv_fds(other, 1, 1)[1]
        relay(state, requests.read(), shim, let_it_go)


def listen() -> socket.socket:
    """Only the lock's holder calls this, so a socket file that is already there is dead."""
    with suppress(FileNotFoundError):
        os.unlink(SOCKET)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(SOCKET)
    os.chmod(SOCKET, 0o600)
    listener.listen(BACKLOG)
    listener.settimeout(POLL_SECONDS)
    return listener


def lead(state: StateFolder, listener: socket.socket, own: Callable[[], None]) -> None:
    """Serves the others for as long as any event is under way."""
    under_way = [Thread(target=own)]
    under_way[0].start()
    while under_way := [thread for thread in under_way if thread.is_alive()]:
        with suppress(TimeoutError):
            while other := listener.accept()[0]:
                under_way.append(Thread(target=relay_for_another, args=(state, other)))
                under_way[-1].start()


def has_lost_its_home(state: StateFolder) -> bool:
    """A relay can come after its hook has returned, and after a script has cleaned up."""
    home = os.path.expanduser("~")
    return state.path.is_relative_to(home) and not os.path.exists(home)


def main() -> None:
    os.umask(0o077)
    state = StateFolder.locate()
    with open(0, "rb", closefd=False) as requests:
        line = requests.read()
    shim = os.dup(1)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
    own = partial(relay, state, line, shim, lambda: None)
    listener = None
    with suppress(OSError):  # in a read-only folder, each relay works alone
        if not has_lost_its_home(state):
            state.create()
        state.never_create_again()
        os.chdir(state.path)  # the whole path may be too long for a socket
        lock = (state.path / "relay.lock").open("ab")
        deadline = time.monotonic() + PASS_ON_SECONDS
        while not (leads := try_lock(lock)) and time.monotonic() < deadline:
            if pass_on(line, shim):
                return
            time.sleep(POLL_SECONDS)
        listener = listen() if leads else None

    # Only now, as a relay that passes its event on needs neither. Threads must not race to import.
    import_module("cognee_memd.capture.fallback")
    from cognee_memd.privacy.logs import log_to_file

    log_to_file(state)
    if listener is None:
        own()
        return
    with lock, listener:
        lead(state, listener, own)


if __name__ == "__main__":
    main()
