"""`work`: what has been left unfinished in a project."""

from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.episodes.work import Work
from cognee_memd.recall.selection import Reader
from cognee_memd.recall.work import on_branch
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store.database import Store


class WorkParams(CallerParams, kw_only=True):
    project: str = ""  # its id; by default, the caller's
    branch: str = ""  # by default, any


async def work(params: WorkParams, callers: Callers, store: Store) -> list[Work]:
    caller = await callers.identify(params)
    settings = caller.settings
    reader = Reader(0, settings.dataset, params.project or caller.project.id, settings.server)
    return [each for each in await store.read(on_branch, reader, params.branch) if each.unfinished]


READ_DERIVED = (work,)
METHODS = {"work": work}
