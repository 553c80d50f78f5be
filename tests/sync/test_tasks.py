"""Faults inside the daemon's own tasks, which nothing outside it can cause."""

import time

import anyio
import pytest

from cognee_memd.base.errors import UserError
from cognee_memd.daemon.methods import bind_methods
from cognee_memd.daemon.wiring import Daemon
from cognee_memd.domain.records import Origin
from cognee_memd.rpc.messages import CallerParams
from cognee_memd.store import sessions
from cognee_memd.text.times import iso_time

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
    fail_once(monkeypatch, daemon.scheduler, "_ready")

    await daemon.scheduler.sync_now(1)

    [problem] = daemon.problems.current()
    assert "sync task failed with ZeroDivisionError" in problem.message
