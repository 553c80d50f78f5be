"""Makes clients without stalling the event loop, and without httpx until there is a server."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import anyio

from cognee_memd.privacy.redact import Redactor
from cognee_memd.settings import Settings

if TYPE_CHECKING:
    from cognee_memd.cognee.api.client import Client

MAX_QUOTED_CHARS = 4_000
MIN_SECRET_CHARS = 6  # local models take placeholders such as "x"


async def new_client(url: str, key: str, scrub: Callable[[str], str]) -> "Client":
    def build() -> "Client":
        from cognee_memd.cognee.api.client import Client

        return Client(url, key, scrub)

    return await anyio.to_thread.run_sync(build)


def scrubber(settings: Settings, more: Iterable[str] = ()) -> Callable[[str], str]:
    """A provider's error often quotes the key, whatever its shape."""
    keys = [value for name, value in settings.values.items() if name.endswith("_KEY")]
    secrets = [secret for secret in (*keys, *more) if len(secret) >= MIN_SECRET_CHARS]

    def scrub(text: str) -> str:
        for secret in secrets:
            text = text.replace(secret, "[redacted]")
        return Redactor().clean(text, MAX_QUOTED_CHARS)

    return scrub
