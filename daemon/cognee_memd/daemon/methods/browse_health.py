"""`browse.health`: one verdict for a project, and what it rests on."""

from contextlib import suppress
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from cognee_memd.base.jobs import on_disk
from cognee_memd.daemon.learning import Learning
from cognee_memd.daemon.methods.callers import Callers
from cognee_memd.daemon.methods.lifecycle import Inspector
from cognee_memd.daemon.methods.memories import stored_project
from cognee_memd.daemon.status import Status, reader_status
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import browse, sessions
from cognee_memd.store.database import Store
from cognee_memd.store.schema import StoreUnavailable

Verdict = Literal["problems", "off", "off here", "unconnected", "well"]


class HealthParams(CallerParams, kw_only=True):
    project: str = ""  # its id. With none, the settings are the caller's and the counts are of all.


class Health(Struct):
    status: Status  # without the totals of the whole store
    verdict: Verdict
    project: str  # the name of the one whose settings were read
    reader_barred_by: str  # the repository's file that opts out
    turns: int | None = None  # in this dataset; None if the database cannot be read
    live: int | None = None


async def health(
    params: HealthParams, callers: Callers, inspector: Inspector, store: Store, learning: Learning
) -> Health:
    caller = await callers.identify(params)
    dataset, name = caller.settings.dataset, caller.project.name
    with suppress(StoreUnavailable):  # it is among the problems
        if params.project not in ("", caller.project.id):
            chosen = await stored_project(params.project, dataset, store)
            params, name = replace(params, cwd=chosen.root, dataset=dataset), chosen.name
            caller = await callers.identify(params)
    settings, status = caller.settings, await inspector.status(params, totals=False)
    elsewhere = await on_disk(callers.launches.resolve, params.env)
    verdict = verdict_on(status, elsewhere.capture.enabled)
    report = Health(status, verdict, name, settings.reader.barred_by)
    with suppress(StoreUnavailable):
        report.turns = await store.read(browse.count_turns, dataset)
        live = (each for each in await store.read(sessions.live) if each.dataset == dataset)
        report.live = sum(params.project in ("", each.project) for each in live)
        status.reader = await store.read(reader_status, settings)
        unread = await learning.backlog(settings, params.project)
        status.reader.unread_chats, status.reader.unread_characters = unread
    return report


def verdict_on(status: Status, captures_elsewhere: bool) -> Verdict:
    if status.problems:
        return "problems"
    if not status.capture:
        return "off here" if captures_elsewhere else "off"
    return "well" if status.last_heard else "unconnected"


METHODS = {"browse.health": health}
