"""The resident daemon's parts, and how they are joined."""

import logging
import os
from collections.abc import Awaitable, Callable

import anyio
from anyio.abc import TaskGroup

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problems
from cognee_memd.base.state import StateFolder, launch_environment
from cognee_memd.capture.intake import Intake
from cognee_memd.capture.recorder import Recorder
from cognee_memd.codegraph.service import CodeGraph
from cognee_memd.cognee.remote import Remote
from cognee_memd.daemon.chats import Asks, Chats
from cognee_memd.daemon.commits import Commits
from cognee_memd.daemon.deriver import Deriver
from cognee_memd.daemon.learning import Learning
from cognee_memd.daemon.monitors import Activity, Clock, Latency
from cognee_memd.daemon.projects import Claims, Projects
from cognee_memd.daemon.reading import BackgroundReader
from cognee_memd.daemon.scheduler import ExitWatcher, Scheduler
from cognee_memd.daemon.upkeep import Upkeep
from cognee_memd.memory.episodes import Memory
from cognee_memd.recall import readiness
from cognee_memd.recall.service import Recall
from cognee_memd.search.ranking import Ranker
from cognee_memd.settings import Launches
from cognee_memd.settings.launches import Grants
from cognee_memd.store import salvage
from cognee_memd.store.database import Store

log = logging.getLogger(__name__)

RESTART_SECONDS = 2.0
HEALTHY_AFTER_SECONDS = 60.0


class Daemon:
    """RPC methods ask for these parts by name."""

    def __init__(self, state: StateFolder, max_batch: int) -> None:
        self.state = state
        self.stopping = anyio.Event()
        self.restarting = False
        self.problems = Problems()
        self.clock = Clock(self.problems)
        self.launches = Launches()
        self.chats = Chats()
        self.asks = Asks()
        self.latency = Latency()
        self.store = Store(state.database, self.problems, max_batch)
        self.activity = Activity(self.store, self.problems)
        self.intake = Intake(state, self.launches, self.problems)
        own = self.launches.resolve(launch_environment(os.environ))
        self.deriver = Deriver(self.store)
        self.projects = Projects(self.store, self.deriver)
        self.ranker = Ranker(self.store, self.problems, own.embeddings)
        self.commits = Commits(self.store, self.projects, self.deriver, self.ranker)
        self.remote = Remote(
            self.store, self.problems, state, self.launches, lambda texts: self.ranker.embed(texts)
        )
        self.claims = Claims(Grants(state), self.store, self.projects, self.remote)
        self.launches.refusal = self.claims.refusal
        self.recorder = Recorder(
            self.store, state, self.problems, self._on_stored, self.remote.notice_spool_drained
        )
        self.graph = CodeGraph(self.store, self.problems, self.launches)
        self.memory = Memory(self.store)
        self.learning = Learning(self.store, self.memory)
        self.recall = Recall(self.store, self.ranker, self.remote, self.graph)
        self.scheduler = Scheduler(self.store, self.remote.sync)
        self.background_reader = BackgroundReader(
            self.store, state, self.problems, self.launches, self.chats, self.learning
        )
        self.watcher = ExitWatcher(self.store, self.problems, self.clock)
        self.upkeep = Upkeep(self.store, state, self.recorder, self.launches)

    def restart(self) -> None:
        """Start afresh in this process, because what is held in memory is of another database."""
        self.restarting = not self.stopping.is_set()
        self.stopping.set()

    def start(self, tasks: TaskGroup) -> anyio.Event:
        """Return an event that is set once the spool has been drained."""
        drained = anyio.Event()
        tasks.start_soon(self._catch_up_and_run, tasks, drained)
        return drained

    async def _catch_up_and_run(self, tasks: TaskGroup, drained: anyio.Event) -> None:
        # First, so that the watcher does not end a session whose last events are still spooled.
        await self.recorder.drain()
        drained.set()
        loops = {
            "exit watcher": self.watcher.run,
            "sync": lambda: self.scheduler.run(tasks),
            "reader": lambda: self.background_reader.run(tasks),
            "deriving": self.deriver.run,
            "projects": self.projects.run,
            "commits": self.commits.run,
            "ranking": self.ranker.run,
            "readiness": lambda: readiness.run(self.memory.lessons, self.ranker),
            "recall ledger": self.recall.ledger.run,
            "server": self.remote.run,
            "file watch": lambda: self.upkeep.watch_files(self.stopping, self._on_settings_changed),
            "code graph": lambda: self.graph.run(self.stopping),
            "upkeep": self.upkeep.run,
            "repair": self._rebuild_when_damaged,
        }
        for name, loop in loops.items():
            tasks.start_soon(self._supervise, name, loop)

    async def _supervise(self, name: str, loop: Callable[[], Awaitable[None]]) -> None:
        """A task that dies is started again, and status says so until it has run for a while."""
        while True:
            try:
                async with anyio.create_task_group() as attempt:
                    attempt.start_soon(self._declare_healthy, name)
                    await loop()
                    attempt.cancel_scope.cancel()
            except* UserError:
                pass  # whoever raised it has reported the problem
            except* Exception as errors:
                log.exception("the %s task failed", name)
                cause = type(first_of(errors)).__name__
                message = f"the {name} task failed with {cause} and was started again"
                self.problems.report("task", message, f"see {self.state.log}", name)
            await anyio.sleep(RESTART_SECONDS)

    async def _declare_healthy(self, name: str) -> None:
        await anyio.sleep(HEALTHY_AFTER_SECONDS)
        self.problems.clear("task", name)

    async def _rebuild_when_damaged(self) -> None:
        await self.store.damaged.wait()
        await self.store.close()
        await anyio.to_thread.run_sync(salvage.rebuild, self.store.path)
        log.warning("the damaged database was rebuilt")
        self.restart()

    def _on_stored(self) -> None:
        self.clock.check()  # or a wake would be reported after the event that shows all is well
        self.problems.clear_brief()

    def _on_settings_changed(self) -> None:
        self.remote.retry_now()
        self.scheduler.retry_now()
        self.background_reader.settings_changed()


def first_of(error: BaseException) -> BaseException:
    return first_of(error.exceptions[0]) if isinstance(error, BaseExceptionGroup) else error
