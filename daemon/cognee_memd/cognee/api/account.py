"""Our own account on a local server. Its password is random and stays in the state folder."""

import secrets
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct, field

from cognee_memd.base import files
from cognee_memd.cognee.api.failures import ServerFailure

if TYPE_CHECKING:
    from cognee_memd.cognee.api.client import Client


class Account(Struct):
    email: str = field(default_factory=lambda: f"memd-{secrets.token_hex(6)}@example.com")
    password: str = field(default_factory=secrets.token_urlsafe)
    key: str = ""


async def sign_in(client: "Client", file: Path, offered_key: str) -> None:
    """Leave the client with a key that works: the user's, our last one, or a new one."""
    account = load(file)
    for key in filter(None, (offered_key, account.key)):
        client.key = key
        try:
            await client.user()
            return
        except ServerFailure as failure:
            if failure.kind != "wrong_cognee_key":
                raise
    save(file, account)  # first, or a crash could leave an account that nobody can open
    client.key = ""
    client.key = account.key = await client.sign_up(account.email, account.password)
    save(file, account)


def load(file: Path) -> Account:
    try:
        return msgspec.json.decode(file.read_bytes(), type=Account)
    except FileNotFoundError:
        return Account()
    except msgspec.DecodeError as error:
        fix = "restore it, or delete it to start with an empty account"
        raise ServerFailure("not_started", f"{file} is damaged", fix) from error


def save(file: Path, account: Account) -> None:
    files.replace(file, msgspec.json.encode(account))
