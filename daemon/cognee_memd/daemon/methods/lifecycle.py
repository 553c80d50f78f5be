"""`status`, `check`, `stats`, `stop` and `sync`, and the viewer's wait for changes."""

import os
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from typing import Annotated, TypeVar, get_args

import anyio
from msgspec import Meta, Struct

from cognee_memd.base.git_gaps import gaps_in
from cognee_memd.base.jobs import on_disk
from cognee_memd.base.package import fingerprint
from cognee_memd.base.problems import Problem, Problems
from cognee_memd.base.state import StateFolder
from cognee_memd.capture.intake import Intake
from cognee_memd.capture.recorder import Recorder
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.chats import Chats
from cognee_memd.daemon.learning import Learning
from cognee_memd.daemon.methods.callers import Caller, Callers, session_named
from cognee_memd.daemon.methods.reader import status_for
from cognee_memd.daemon.monitors import Activity
from cognee_memd.daemon.reading import BackgroundReader
from cognee_memd.daemon.scheduler import Scheduler
from cognee_memd.daemon.status import (
    ReaderStatus,
    Status,
    add_current,
    add_database,
    add_deriving,
    folder_status,
)
from cognee_memd.rpc.messages import CallerParams, Params
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import sessions, syncs
from cognee_memd.store.browse import Scope
from cognee_memd.store.database import Store
from cognee_memd.store.handed import Tally, tallies
from cognee_memd.store.injections import Occasion
from cognee_memd.store.reader import Spent, spent
from cognee_memd.store.schema import StoreUnavailable
from cognee_memd.store.sessions import Session


class SyncParams(CallerParams, kw_only=True):
    session: str = ""


class Synced(Struct):
    sessions: list[str]


@dataclass
class Inspector:
    callers: Callers
    store: Store
    state: StateFolder
    problems: Problems
    chats: Chats
    intake: Intake
    recorder: Recorder
    ranker: Ranker
    remote: Remote
    scheduler: Scheduler
    learning: Learning

    async def status(self, params: CallerParams, totals: bool = True, probe: bool = True) -> Status:
        """`totals` counts the whole store. `probe` asks after the model, the server and git."""
        caller = await self.callers.identify(params)
        settings = caller.settings
        report = await anyio.to_thread.run_sync(folder_status, self.state, settings)
        report.running, report.pid, report.code = True, os.getpid(), fingerprint()
        report.pending += self.recorder.held
        report.shims_used = dict(self.intake.shims_used)
        with suppress(StoreUnavailable):  # it is among the problems
            add = add_database if totals else add_current
            await self.store.read(add, report, frozenset(self.scheduler.running))
            await self.store.read(add_deriving, report)
            if totals:
                report.reader = await status_for(caller, self.store, self.learning)
            if probe:
                report.embeddings = await self.ranker.progress()
                report.server = await self.remote.status(settings)
                report.pending += report.server.pending
        for name in [self.chats.latest, *(session.id for session in report.sessions)]:
            if launch := await self.chats.settings_for(name):
                report.problems += launch.problems
        report.problems = list(dict.fromkeys(report.problems + self.problems.current()))
        report.notes = self.problems.notes()
        for gap in await on_disk(gaps_in, caller.project.root) if probe else []:
            if gap.is_fault:
                report.problems.append(Problem("git", gap.cause, gap.fix))
            else:
                report.notes.append(str(gap))
        return report


async def status(params: CallerParams, inspector: Inspector) -> Status:
    return await inspector.status(params)


async def check(params: CallerParams, store: Store, inspector: Inspector) -> Status:
    with suppress(StoreUnavailable):
        await store.check()
    return await inspector.status(params)


async def stop(params: Params, stopping: anyio.Event) -> dict[str, int]:
    stopping.set()
    return {"pid": os.getpid()}


async def sync(
    params: SyncParams,
    callers: Callers,
    store: Store,
    recorder: Recorder,
    scheduler: Scheduler,
    background_reader: BackgroundReader,
) -> Synced:
    await recorder.drain()
    background_reader.retry_now()
    if params.session:
        chosen = [await session_named(params.session, store)]
    else:
        chosen = await sessions_to_sync(await callers.identify(params), store)
    for session in chosen:
        await scheduler.sync_now(session.seq)
    return Synced([session.name for session in chosen])


async def sessions_to_sync(caller: Caller, store: Store) -> list[Session]:
    """The caller's own chat; from outside one, all that are live or failed, or else the last."""
    if caller.session:
        return [caller.session]
    chosen = {session.seq: session for session in await store.read(sessions.live)}
    for queued in await store.read(syncs.due):
        chosen[queued.session] = await store.read(sessions.get, queued.session)
    return list(chosen.values()) or await store.read(sessions.latest, caller.settings.dataset)


WAIT_SECONDS = 15.0  # then it looks for the problems that nothing announces, such as a full disk


class ChangesParams(CallerParams, kw_only=True):
    after: str = ""  # the stamp of the last answer


class Changes(Struct):
    stamp: str
    mode: str
    problems: list[Problem]


async def changes(
    params: ChangesParams, activity: Activity, inspector: Inspector, problems: Problems
) -> Changes:
    with anyio.move_on_after(WAIT_SECONDS) as waiting:
        await activity.past(params.after)
    # A server is asked only when it has let us down, to learn that it has recovered.
    probe = waiting.cancelled_caught and any(report.server for report in problems.reports())
    stamp = activity.stamp()
    status = await inspector.status(params, totals=False, probe=probe)
    return Changes(stamp, status.mode, status.problems)


class StatsParams(CallerParams, kw_only=True):
    days: Annotated[int, Meta(ge=1, le=366)] = 7  # ending today
    project: str = ""  # its id; by default, all


class Period(Struct):
    total: Tally
    occasions: dict[str, Tally]


class Day(Period):
    day: str
    reader: Spent


class Stats(Period):
    dataset: str
    days: list[Day]  # oldest first, with none left out
    reader: ReaderStatus
    reader_total: Spent  # of all datasets and projects, like its cap


async def stats(params: StatsParams, callers: Callers, store: Store, learning: Learning) -> Stats:
    caller = await callers.identify(params)
    settings = caller.settings
    first = date.today() - timedelta(params.days - 1)
    scope = Scope(settings.dataset, settings.server, params.project)
    found = await store.read(tallies, scope, datetime.combine(first, time.min).timestamp())
    calls = await store.read(spent, str(first))
    days = []
    for day in (str(first + timedelta(number)) for number in range(params.days)):
        occasions = {name: found.get((day, name), Tally()) for name in get_args(Occasion)}
        days.append(Day(added(Tally, occasions.values()), occasions, day, calls.get(day, Spent())))
    occasions = {
        name: added(Tally, [day.occasions[name] for day in days]) for name in get_args(Occasion)
    }
    reader = await status_for(caller, store, learning)
    total = added(Tally, occasions.values())
    return Stats(total, occasions, settings.dataset, days, reader, added(Spent, calls.values()))


Counts = TypeVar("Counts", Tally, Spent)


def added(kind: type[Counts], parts: Collection[Counts]) -> Counts:
    names = kind.__struct_fields__
    return kind(**{name: sum(getattr(part, name) for part in parts) for name in names})


METHODS = {
    "status": status,
    "check": check,
    "stop": stop,
    "sync": sync,
    "browse.changes": changes,
    "stats": stats,
}
