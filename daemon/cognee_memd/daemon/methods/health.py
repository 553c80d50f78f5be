"""`browse.health`, and `browse.changes`, on which an open page of the viewer waits."""

from contextlib import suppress

import anyio
from msgspec import Struct

from cognee_memd.base.problems import Problem, Problems
from cognee_memd.daemon.activity import Activity
from cognee_memd.daemon.methods.lifecycle import Inspector
from cognee_memd.daemon.status import Status
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import browse
from cognee_memd.store.database import Store
from cognee_memd.store.schema import StoreUnavailable

WAIT_SECONDS = 15.0  # then it looks for the problems that nothing announces, such as a full disk


class ChangesParams(CallerParams, kw_only=True):
    after: str = ""  # the mark of the last answer


class Changes(Struct):
    mark: str
    mode: str
    problems: list[Problem]


class Health(Struct):
    status: Status  # without the totals of the whole store
    turns: int | None  # in this dataset; None if the database cannot be read


async def changes(
    params: ChangesParams, activity: Activity, inspector: Inspector, problems: Problems
) -> Changes:
    with anyio.move_on_after(WAIT_SECONDS) as waiting:
        await activity.past(params.after)
    # A server is asked only when it has let us down, to learn that it has recovered.
    probe = waiting.cancelled_caught and any(report.server for report in problems.reports())
    mark = activity.mark()
    status = await inspector.status(params, totals=False, probe=probe)
    return Changes(mark, status.mode, status.problems)


async def health(params: CallerParams, inspector: Inspector, store: Store) -> Health:
    report = Health(await inspector.status(params, totals=False), None)
    with suppress(StoreUnavailable):  # it is among the problems
        report.turns = await store.read(browse.count_turns, report.status.dataset)
    return report


METHODS = {"browse.changes": changes, "browse.health": health}
