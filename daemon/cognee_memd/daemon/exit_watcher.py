"""Ends the sessions whose agent has gone without saying so."""

import time
from collections.abc import Callable
from functools import cache

from cognee_memd.base.polling import next_poll
from cognee_memd.base.problems import Problems
from cognee_memd.capture.agents import Fate, fate_of
from cognee_memd.daemon.clock import Clock
from cognee_memd.domain.records import Agent
from cognee_memd.store import sessions
from cognee_memd.store.database import Store
from cognee_memd.store.sessions import Session


class ExitWatcher:
    def __init__(self, store: Store, problems: Problems, clock: Clock) -> None:
        self._store = store
        self._problems = problems
        self._clock = clock
        self._live: list[Session] = []
        self._writes = store.watch()

    async def run(self) -> None:
        self._writes.notify()
        while True:
            await self.check_once()
            await next_poll()

    async def check_once(self) -> None:
        if self._writes.take():
            self._live = await self._store.read(sessions.live)
        self._clock.check()
        now = time.time()
        fate_once = cache(fate_of)  # one process may hold many chats
        if over := [session for session in self._live if self._is_over(session, now, fate_once)]:
            await self._store.write(sessions.end_unless_active, over, now)

    def _is_over(self, session: Session, now: float, fate_of: Callable[[Agent], Fate]) -> bool:
        if session.is_idle(now):
            return True
        if session.agent_pid is None or session.agent_created is None:
            return False
        fate = fate_of(Agent(session.agent_pid, session.agent_created))
        if fate == "replaced":
            message = (
                f"pid {session.agent_pid} was the agent of session {session.name[:8]} and is now"
                " another program, which was left alone; the session was ended"
            )
            self._problems.report_briefly("reused-pid", message)
        return fate != "running"
