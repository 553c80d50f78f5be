"""How a launch's server is doing, for `status` and `doctor`."""

import time
from sqlite3 import Connection

import anyio
from msgspec import Struct

from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.links import Link
from cognee_memd.store import outbox, servers

PROBE_SECONDS = 4


class RemoteStatus(Struct, kw_only=True):
    # embedded, ok, a local server's stopped, installing or starting, or a failures.Kind
    state: str = "embedded"
    url: str = ""
    version: str = ""
    progress: str = ""  # of the installation
    pending: int = 0  # entries, for all servers
    oldest_pending_seconds: int | None = None
    set_aside: int = 0
    pending_deletes: int = 0
    local_only: int = 0  # entries of this dataset that need the user's consent to be uploaded
    recall_paused: bool = False
    observer_calls_today: int | None = None
    observer_daily_cap: int | None = None


def queue_status(db: Connection, server: str, dataset: str) -> RemoteStatus:
    queues = outbox.backlog(db)
    oldest = min((queue.oldest for queue in queues), default=None)
    return RemoteStatus(
        url=server,
        pending=sum(queue.entries for queue in queues),
        oldest_pending_seconds=None if oldest is None else max(0, round(time.time() - oldest)),
        set_aside=len(outbox.set_aside(db)),
        pending_deletes=len(servers.deletions(db)),
        local_only=outbox.count_local_only(db, server, dataset) if server else 0,
    )


async def probe(link: Link) -> str:
    """Return the server's version, if it is healthy and takes the key."""
    with anyio.move_on_after(PROBE_SECONDS):
        client = await link.connect(wait=False)
        await client.user()
        return (await client.health()).version
    if link.improves and link.local:  # it is often deaf while it builds the graph
        raise ServerFailure("busy", "the local cognee server is building the graph")
    cause = f"{link.url} is not responding (no reply in {PROBE_SECONDS} s)"
    raise ServerFailure("not_responding", cause)
