"""One link for each server and key that a launch has shown us, and its datasets.

Keys stay in memory.
"""

import hashlib
from collections.abc import AsyncIterator, Callable, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Protocol

import anyio
from msgspec import Struct

from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.api.replies import Ability, Dataset
from cognee_memd.privacy.redact import Redactor
from cognee_memd.settings import Launches, Settings
from cognee_memd.store import servers
from cognee_memd.store.database import Store
from cognee_memd.store.outbox import Route

if TYPE_CHECKING:
    from cognee_memd.cognee.api.client import Client

DATASETS_FRESH_SECONDS = 300
PROBE_SECONDS = 4
ABILITIES_SECONDS = 2
MAX_QUOTED_CHARS = 4_000
MIN_SECRET_CHARS = 6  # local models take placeholders such as "x"


class Managed(Protocol):
    """What a link needs of a server that the daemon runs."""

    async def key(self, wait: bool) -> str: ...

    def spending(self) -> AbstractAsyncContextManager[None]: ...


class Link:
    def __init__(self, store: Store, settings: Settings, local: Managed | None) -> None:
        self.url = settings.server
        self._local = local
        self.account = ""
        self._improves = 0  # in progress
        self._store = store
        self._settings = settings
        self._client: Client | None = None
        self._connecting = anyio.Lock()
        self._datasets: dict[str, tuple[Dataset, float]] = {}

    async def connect(self, wait: bool = True) -> "Client":
        """`wait` is for a local server that is still installing or starting."""
        key = await self._local.key(wait) if self._local else self._settings.api_key
        async with self._connecting:
            if self._client is None or self._client.key != key:
                await self.close()
                self._client = await new_client(self.url, key, scrubber(self._settings, [key]))
                self.account = ""
                self._datasets.clear()
            client = self._client
        if not self.account:
            self.account = await client.user()
        return client

    @asynccontextmanager
    async def improving(self) -> AsyncIterator[None]:
        self._improves += 1
        try:
            async with self._local.spending() if self._local else nullcontext():
                yield
        finally:
            self._improves -= 1

    async def probe(self) -> str:
        """Return the server's version, if it is healthy and takes the key."""
        with anyio.move_on_after(PROBE_SECONDS):
            client = await self.connect(wait=False)
            await client.user()
            return (await client.health()).version or "unknown"
        if self._improves and self._local:  # it is often deaf while it builds the graph
            raise ServerFailure("busy", "the local cognee server is building the graph")
        cause = f"{self.url} is not responding (no reply in {PROBE_SECONDS} s)"
        raise ServerFailure("not_responding", cause)

    async def lacks(self) -> list[Ability]:
        """As far as a moment's asking shows."""
        if (client := self._client) is None:
            return []
        with anyio.move_on_after(ABILITIES_SECONDS), suppress(ServerFailure):
            await client.learn_abilities()
        return sorted(client.lacks)

    async def close(self) -> None:
        client, self._client = self._client, None
        if client:
            await client.close()

    def doubt(self) -> None:
        """After a failure, the server behind the URL may no longer be the same one."""
        self.account = ""
        self._datasets.clear()

    async def dataset(self, client: "Client", name: str) -> Dataset | None:
        dataset, until = self._datasets.get(name, (None, 0.0))
        if anyio.current_time() > until and (dataset := await self._look_up(client, name)):
            self._datasets[name] = dataset, anyio.current_time() + DATASETS_FRESH_SECONDS
        return dataset

    async def dataset_to_write(self, client: "Client", name: str) -> Dataset:
        if dataset := await self.dataset(client, name):
            return dataset
        if "." in name or " " in name:
            cause = f"{self.url} allows no dots or spaces in a dataset's name, as in {name}"
            raise ServerFailure("bad_dataset", cause, "use letters, digits, - and _")
        return await client.create_dataset(name)

    async def _look_up(self, client: "Client", name: str) -> Dataset | None:
        """To the server a name always means the caller's own dataset, so we go by id."""
        account = self.account or await client.user()
        visible = await client.datasets()
        shared = await self._store.read(servers.shared_dataset, self.url, account, name)
        if wanted := shared or (name.lower() if looks_like_id(name) else None):
            for dataset in visible:
                if dataset.id == wanted:
                    return dataset
            raise ServerFailure("forbidden", f"dataset {name} on {self.url} is not shared with you")
        named = [dataset for dataset in visible if dataset.name == name]
        if own := [dataset for dataset in named if dataset.owner_id == account]:
            return own[0]
        if len(named) > 1:
            cause = f"{len(named)} datasets on {self.url} are named {name}"
            raise ServerFailure("bad_dataset", cause, "use its id, from `cognee-memd datasets`")
        if named and "identify_user" not in client.lacks:  # or it may well be our own
            await self._store.write(servers.note_shared, self.url, account, name, named[0].id)
        return next(iter(named), None)


class Links:
    def __init__(
        self, store: Store, launches: Launches, local: Callable[[Settings], Managed]
    ) -> None:
        self._store = store
        self._launches = launches
        self._local = local
        self._links: dict[tuple[str, str], Link] = {}

    def of(self, settings: Settings) -> Link:
        if not settings.server:
            if settings.mode == "embedded":
                fix = "run `cognee-memd setup`, or set COGNEE_BASE_URL or LLM_API_KEY"
                raise ServerFailure("missing_url", "embedded mode has no server", fix)
            raise ServerFailure("missing_url", f"{settings.mode} mode has no usable server URL")
        local = self._local(settings) if settings.mode == "local" else None
        if identity(settings) not in self._links:
            self._links[identity(settings)] = Link(self._store, settings, local)
        return self._links[identity(settings)]

    def route(self, settings: Settings) -> Route:
        """A key from the settings file is followed as the file changes, so it is not named."""
        server, key = identity(settings)
        from_file = identity(self._launches.default()) == (server, key)
        return Route(server, "" if from_file else key, settings.dataset)

    def along(self, route: Route) -> Link:
        default = self._launches.default()
        if not route.key and default.server == route.server:
            return self.of(default)
        if link := self._links.get((route.server, route.key)):
            return link
        if (route.server, route.key) == identity(default):
            return self.of(default)
        cause = f"writes for {route.server} wait for the key that they were captured with"
        if default.server == route.server:
            raise ServerFailure("key_unknown", cause)
        fix = f"start an agent with it again, or run `cognee-memd server drop {route.server}`"
        raise ServerFailure("key_unknown", cause, fix)

    async def close(self) -> None:
        for link in self._links.values():
            await link.close()


def identity(settings: Settings) -> tuple[str, str]:
    if settings.mode == "local":
        return settings.server, "local"
    return settings.server, hashlib.sha256(settings.api_key.encode()).hexdigest()[:16]


def looks_like_id(name: str) -> bool:
    return [len(part) for part in name.split("-")] == [8, 4, 4, 4, 12]


async def new_client(url: str, key: str, scrub: Callable[[str], str]) -> "Client":
    """Off the event loop, and without importing httpx until there is a server."""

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


class DatasetInfo(Struct):
    name: str
    active: bool = False
    turns: int = 0  # in the local index
    id: str = ""  # on the server
    shared: bool = False  # by another of the server's users


class Datasets(Struct):
    active: str
    datasets: list[DatasetInfo]
    server_error: str = ""


async def list_datasets(active: str, local_turns: dict[str, int], link: Link | None) -> Datasets:
    local = {active: 0} | local_turns
    listing = Datasets(active, [])
    try:
        listing.datasets += await on_server(link, active, local) if link else []
    except ServerFailure as failure:
        listing.server_error = str(failure)
    listing.datasets += [DatasetInfo(name, name == active, turns) for name, turns in local.items()]
    listing.datasets.sort(key=lambda dataset: (dataset.name, dataset.shared))
    return listing


async def on_server(link: Link, active: str, local: dict[str, int]) -> list[DatasetInfo]:
    """Takes from `local` the names that turn out to mean one of the server's datasets."""
    client = await link.connect(wait=False)
    tells_owners = "identify_user" not in client.lacks
    found = {
        dataset.id: DatasetInfo(
            dataset.name, id=dataset.id, shared=tells_owners and dataset.owner_id != link.account
        )
        for dataset in await client.datasets()
    }
    for name in local.keys() & {*found, *(info.name for info in found.values())}:
        with suppress(ServerFailure):  # the name is ambiguous, and stays a local one
            if (dataset := await link.dataset(client, name)) and (info := found.get(dataset.id)):
                info.turns += local.pop(name)
                info.active |= name == active
    return list(found.values())
