"""Runs the guard for each tool call, at as little cost as can be when it has nothing to say."""

from collections import deque
from collections.abc import Awaitable, Callable

from cognee_memd.base.jobs import on_disk
from cognee_memd.base.project import Project
from cognee_memd.domain.events import Event, Step
from cognee_memd.recall import changes, guard
from cognee_memd.recall.block import Context
from cognee_memd.recall.guard import Notice, Watchlist
from cognee_memd.recall.rulebooks import Rulebooks
from cognee_memd.recall.scope import Scope
from cognee_memd.recall.selection import Reader
from cognee_memd.store.database import Store
from cognee_memd.store.rules import Place

MAX_CHECKED_CALLS = 256
MAX_WATCHLISTS = 64
OWN_NAME = "cognee"


class Guard:
    def __init__(self, store: Store, rulebooks: Rulebooks) -> None:
        self._store = store
        self._rulebooks = rulebooks
        self._checked: deque[tuple[str, str]] = deque(maxlen=MAX_CHECKED_CALLS)
        self._watchlists: dict[tuple[str, str], Watchlist] = {}  # by chat and folder

    def wants(self, event: Event) -> bool:
        """A call is checked before it runs, or else after, for a host with no earlier hook."""
        step = event.step
        if event.kind in ("start", "prompt") or (step and OWN_NAME in step.tool + step.input[:20]):
            self._watchlists.clear()  # a rule may have come or gone
        if step is None or step.action not in ("edit", "shell") or step.refused:
            return False
        if event.kind != "before_tool" and (
            event.kind != "tool" or (event.session, step.call_id) in self._checked
        ):
            return False
        if step.files:
            return step.ok or step.action == "shell"
        known = self._watchlists.get((event.session, event.cwd))
        return step.action == "shell" and (known is None or bool(known.notices(step.input)))

    async def context(
        self,
        event: Event,
        call: Step,
        project: Project,
        dataset: str,
        reader_of: Callable[[], Awaitable[Reader]],
        scope_of: Callable[[], Awaitable[Scope]],
    ) -> Context | None:
        """`call` is whole and unredacted. It is only compared: what is quoted was stored."""
        notices, found = [], []
        if event.step and call.action == "shell":
            notices = await self._for_command(event, event.step.input, project, reader_of)
        if event.step and event.step.files and call.ok:
            has_run = event.kind == "tool"
            targets = await on_disk(guard.targets, call, event.cwd, project, has_run)
            read = self._store.read
            if any(target.tree != project for target in targets):
                within = await scope_of()
                targets = [t for t in targets if await read(within.covers, t.tree, project)]
            if targets and (pairs := await read(guard.writers, dataset, project, targets)):
                found = await on_disk(guard.undone, pairs)
        if notices or found:
            notices = await self._store.read(guard.untold, await reader_of(), notices, found)
        if event.kind == "before_tool" and call.call_id:
            self._checked.append((event.session, call.call_id))
        return guard.context_of(notices)

    async def _for_command(
        self,
        event: Event,
        command: str,
        project: Project,
        reader_of: Callable[[], Awaitable[Reader]],
    ) -> list[Notice]:
        """Silence may come from the list that was kept, but a notice is always checked afresh."""
        key = event.session, event.cwd
        if key in self._watchlists and not self._watchlists[key].notices(command):
            return []
        reader = await reader_of()
        place = Place(reader.dataset, reader.project, event.session, reader.server)
        in_force = await self._rulebooks.in_force(place)
        fresh = await self._store.read(guard.watchlist, reader, in_force)
        await changes.mark_files(fresh.attempts, project)
        if len(self._watchlists) >= MAX_WATCHLISTS:
            self._watchlists.clear()
        self._watchlists[key] = fresh
        return fresh.notices(command)
