"""Who holds the local server's port, and our own account on that server.

The account's password is random and stays in the state folder.
"""

import os
import secrets
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

import anyio
import msgspec
import psutil
from msgspec import Struct, field

from cognee_memd.base import files
from cognee_memd.cognee.api.failures import ServerFailure

if TYPE_CHECKING:
    from cognee_memd.cognee.api.client import Client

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


class Account(Struct):
    email: str = field(default_factory=lambda: f"memd-{secrets.token_hex(6)}@example.com")
    password: str = field(default_factory=secrets.token_urlsafe)
    key: str = ""


async def sign_in(client: "Client", file: Path, offered_key: str) -> None:
    """Leave the client with a key that works: the user's, our last one, or a new one."""
    account = load_account(file)
    for key in filter(None, (offered_key, account.key)):
        client.key = key
        try:
            await client.user()
            return
        except ServerFailure as failure:
            if failure.kind != "wrong_cognee_key":
                raise
    save_account(file, account)  # first, or a crash could leave an account that nobody can open
    client.key = ""
    client.key = account.key = await client.sign_up(account.email, account.password)
    save_account(file, account)


def load_account(file: Path) -> Account:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Account)
    except FileNotFoundError:
        return Account()
    except msgspec.DecodeError as error:
        fix = "restore it, or delete it to start with an empty account"
        raise ServerFailure("not_started", f"{file} is damaged", fix) from error


def save_account(file: Path, account: Account) -> None:
    files.replace(file, msgspec.json.encode(account))
