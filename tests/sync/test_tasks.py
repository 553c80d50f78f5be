"""Faults inside the daemon's own tasks, which nothing outside it can cause."""

import time

import anyio
import pytest

from cognee_memd.base.display import iso_time
from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problems
from cognee_memd.capture import spool
from cognee_memd.daemon import scheduler
from cognee_memd.daemon.methods import bind_methods
from cognee_memd.daemon.wiring import Daemon
from cognee_memd.domain.events import Event, Step
from cognee_memd.domain.records import Origin, Record
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import captures, outbox, sessions, syncs
from cognee_memd.store.database import Store

pytestmark = pytest.mark.anyio


@pytest.fixture
async def daemon(cold_home, monkeypatch):
    monkeypatch.setenv("HOME", str(cold_home.path))
    cold_home.state.create()
    daemon = Daemon(cold_home.state, 256)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(daemon.store.run)
        await daemon.start(tasks).wait()
        await daemon.store.write(sessions.find_or_add, "s", Origin(host="h", dataset="d"), 1, False)
        yield daemon
        daemon.stopping.set()
        tasks.cancel_scope.cancel()
    await daemon.store.close()


async def status(daemon):
    return await bind_methods(vars(daemon))["status"].run(CallerParams())


def tool_call(id, server=""):
    event = Event(kind="tool", session="other", step=Step(tool="Bash", input="make"))
    origin = Origin(host="h", dataset="d", server=server)
    return Record(id=id, time=time.time(), event=event, origin=origin)


def fail_once(monkeypatch, owner, name):
    def broken(*_):
        monkeypatch.setattr(owner, name, real)
        raise ZeroDivisionError

    real = getattr(owner, name)
    monkeypatch.setattr(owner, name, broken)


async def test_a_failed_sync_shows_in_status_and_is_tried_again(daemon, monkeypatch):
    await daemon.scheduler.sync_now(1)
    fail_once(monkeypatch, sessions, "get")  # the first thing that a sync reads
    with pytest.raises(UserError, match="stays queued"):
        await daemon.scheduler.sync_now(1)
    report = await status(daemon)
    assert [(sync.state, sync.attempts) for sync in report.sync_queue] == [("failed", 1)]
    assert "ZeroDivisionError" in report.problems[0].message
    assert report.last_sync.state == "done"
    assert report.last_sync.time <= report.sync_queue[0].time <= iso_time(time.time())

    await daemon.scheduler.sync_now(1)

    report = await status(daemon)
    assert (report.problems, report.syncs["manual"], report.last_sync.state) == ([], 3, "done")


async def test_the_sync_task_is_started_again_after_a_crash(daemon, monkeypatch):
    fail_once(monkeypatch, daemon.scheduler, "_due")

    await daemon.scheduler.sync_now(1)

    [problem] = daemon.problems.current()
    assert "sync task failed with ZeroDivisionError" in problem.message


async def test_a_sync_under_way_outlives_a_crash_of_its_task(daemon, monkeypatch):
    async def move(_):
        moves.append("begun")
        fail_once(monkeypatch, daemon.scheduler, "_due")
        daemon.scheduler.retry_now()
        while not daemon.problems.current():  # noqa: ASYNC110
            await anyio.sleep(0.01)

    moves = []
    monkeypatch.setattr(daemon.scheduler, "_move", move)

    await daemon.scheduler.sync_now(1)

    report = await status(daemon)
    assert (moves, report.last_sync.attempts, report.sync_queue) == (["begun"], 0, [])


async def test_a_sync_asked_for_during_a_failing_one_gets_its_own_try(daemon, monkeypatch):
    async def move(_):
        monkeypatch.setattr(daemon.scheduler, "_move", real)
        failing.set()
        while len(await daemon.store.read(syncs.due)) < 2:  # noqa: ASYNC110
            await anyio.sleep(0.01)
        raise UserError("down")

    real, failing = daemon.scheduler._move, anyio.Event()
    monkeypatch.setattr(daemon.scheduler, "_move", move)
    monkeypatch.setattr(scheduler, "FIRST_RETRY_SECONDS", 3600)
    await daemon.store.write(syncs.queue, 1, "auto", 1)
    await failing.wait()

    await daemon.scheduler.sync_now(1)

    assert (await status(daemon)).syncs == {"final": 0, "auto": 1, "manual": 1}


async def test_a_spool_drain_leaves_a_failed_sync_to_its_backoff(daemon, monkeypatch):
    monkeypatch.setattr(scheduler, "FIRST_RETRY_SECONDS", 3600)
    fail_once(monkeypatch, daemon.scheduler, "_move")
    with pytest.raises(UserError, match="stays queued"):
        await daemon.scheduler.sync_now(1)

    spool.put(daemon.state, tool_call("spooled"))
    await daemon.recorder.drain()
    await anyio.sleep(0.3)

    report = await status(daemon)
    assert report.stored["steps"] == 1
    assert [(sync.state, sync.attempts) for sync in report.sync_queue] == [("failed", 1)]


@pytest.mark.parametrize("server", ["", "http://127.0.0.1:1"])
async def test_a_tool_call_is_announced_only_to_those_it_concerns(cold_home, server):
    cold_home.state.create()
    store = Store(cold_home.state.database, Problems())
    watches = [store.watch(), store.watch(*syncs.QUEUED), store.watch(*outbox.CHANGED)]
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(store.run)
        await store.write(captures.store_record, tool_call("first", server))
        assert [watch.take() for watch in watches] == [True, False, bool(server)]
        await store.write(syncs.queue, 1, "manual", 1)
        assert [watch.take() for watch in watches] == [True, True, False]
        assert not any(watch.take() for watch in watches)
        tasks.cancel_scope.cancel()
    await store.close()
