"""Who holds the local server's port."""

import os
from contextlib import suppress
from urllib.parse import urlsplit

import anyio
import psutil

from cognee_memd.cognee.api.failures import ServerFailure

LOOPBACK = {"localhost": "127.0.0.1", "127.0.0.1": "127.0.0.1", "::1": "::1"}


def address_of(url: str) -> tuple[str, int]:
    parts = urlsplit(url)
    if parts.scheme != "http" or parts.hostname not in LOOPBACK or not parts.port or parts.path:
        fix = "write it as http://localhost:PORT; for a server elsewhere, set COGNEE_BASE_URL"
        raise ServerFailure("bad_url", "COGNEE_LOCAL_API_URL is not a port on this machine", fix)
    return LOOPBACK[parts.hostname], parts.port


async def is_listening(host: str, port: int) -> bool:
    with suppress(OSError):
        await (await anyio.connect_tcp(host, port)).aclose()
        return True
    return False


def is_ours(port: int) -> bool:
    """Every user of the machine sees the same port, and memory must not go to another's server."""
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.uids().real == os.getuid() and any(
                socket.status == psutil.CONN_LISTEN and socket.laddr.port == port
                for socket in process.net_connections("tcp")
            ):
                return True
    return False
