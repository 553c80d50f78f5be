"""The listening socket: taken from systemd or launchd, or bound here. It serves only its owner."""

import ctypes
import os
import socket
import struct
import sys

from cognee_memd.base.state import StateFolder

BACKLOG = 1024
SYSTEMD_FIRST_DESCRIPTOR = 3
LAUNCHD_SOCKET_NAME = b"Listeners"


def handed_over() -> socket.socket | None:
    if os.environ.pop("LISTEN_PID", "") == str(os.getpid()) and os.environ.pop("LISTEN_FDS", ""):
        return adopt(SYSTEMD_FIRST_DESCRIPTOR)
    if sys.platform == "darwin":
        descriptors, count = ctypes.POINTER(ctypes.c_int)(), ctypes.c_size_t()
        activate = ctypes.CDLL(None).launch_activate_socket
        if activate(LAUNCHD_SOCKET_NAME, ctypes.byref(descriptors), ctypes.byref(count)) == 0:
            return adopt(descriptors[0])
    return None


def adopt(descriptor: int) -> socket.socket:
    os.set_inheritable(descriptor, False)
    return socket.socket(fileno=descriptor)


def bind(state: StateFolder) -> socket.socket:
    """Only the lock's holder calls this, so a socket file that is already there is dead."""
    state.socket.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with state.socket_address() as address:
        listener.bind(address)
    state.socket.chmod(0o600)
    listener.listen(BACKLOG)
    return listener


def peer_uid(connection: socket.socket) -> int:
    if sys.platform == "darwin":
        # struct xucred at level SOL_LOCAL: a version, then the uid.
        credentials = connection.getsockopt(0, socket.LOCAL_PEERCRED, 76)
    else:
        credentials = connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
    return int(struct.unpack_from("II", credentials)[1])
