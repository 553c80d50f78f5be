"""The process that takes a request over from a shim. It reads stdin and replies on stdout.

Redacting needs imports that cost ten hooks' time. So relays take turns, lest a burst of them
starve the daemon that they are waiting for, and one that had to wait tries the socket again first.
"""

import fcntl
import os
import socket
from contextlib import suppress
from io import BytesIO
from typing import IO

from cognee_memd.base.state import StateFolder, try_lock

RETRY_SECONDS = 2.0


def ask_again(state: StateFolder, line: bytes) -> bytes | None:
    with (
        suppress(OSError),
        socket.socket(socket.AF_UNIX) as daemon,
        daemon.makefile("rb") as replies,
    ):
        daemon.settimeout(RETRY_SECONDS)
        with state.socket_address() as address:
            daemon.connect(address)
        daemon.sendall(line)
        if (reply := replies.readline()).endswith(b'"}}\n') and b'"stdout":"' in reply:
            return reply
    return None


def wait_for_turn(state: StateFolder, line: bytes, turn: IO[bytes]) -> bytes | None:
    """Return the daemon's reply, if it came back meanwhile."""
    if try_lock(turn):
        return None
    fcntl.flock(turn, fcntl.LOCK_EX)
    fcntl.flock(turn, fcntl.LOCK_UN)
    reply = ask_again(state, line)
    if reply is None:
        fcntl.flock(turn, fcntl.LOCK_EX)
    return reply


def answer(reply: bytes) -> None:
    with suppress(OSError):  # the shim may have given up
        os.write(1, reply)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)


def main() -> None:
    os.umask(0o077)
    state = StateFolder.locate()
    with open(0, "rb", closefd=False) as requests:
        line = requests.read()
    turn: IO[bytes] = BytesIO()
    with suppress(OSError):  # in a read-only folder, go ahead without a turn
        state.create()
        turn = (state.path / "relay.lock").open("ab")
        if reply := wait_for_turn(state, line, turn):
            answer(reply)
            return

    from cognee_memd.capture import fallback

    with turn:
        answer(fallback.take_over(state, line, on_safe=turn.close))
    fallback.start_daemon(state)


if __name__ == "__main__":
    main()
