"""The datasets that a launch can choose from, here and on its server."""

from contextlib import suppress

from msgspec import Struct

from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.api.links import Link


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
