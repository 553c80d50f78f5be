"""The code graph as the daemon sees it: which repositories are indexed, and keeping them so."""

import logging
from collections.abc import Mapping
from os.path import join

import anyio

from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import Changes, on_disk
from cognee_memd.base.problems import Problems
from cognee_memd.base.project import REPOSITORY_SETTINGS
from cognee_memd.codegraph.refresh import Refresh
from cognee_memd.codegraph.summary import summarise
from cognee_memd.codegraph.watcher import Watched, Watcher
from cognee_memd.codegraph.worktree import is_repository, stamp_of
from cognee_memd.domain.code_graph import Job, grammar_of
from cognee_memd.privacy.paths import is_denied_name
from cognee_memd.settings import Launches, Settings
from cognee_memd.store import codegraph
from cognee_memd.store.codegraph import Repository
from cognee_memd.store.database import Store

log = logging.getLogger(__name__)

NEIGHBOURS = 16  # more than a summary has room for
PATTERNS = "COGNEE_CAPTURE_REDACT_PATTERNS"
STORED_VARIABLES = ("HOME", "COGNEE_ENV_FILE", "COGNEE_CAPTURE_DENY_PATHS")
# A pattern may spell out the secret that it hides, so only the fact that there was one is stored.
HAD_PATTERNS = "had_patterns"


class CodeGraph:
    def __init__(self, store: Store, problems: Problems, launches: Launches) -> None:
        self._store = store
        self._problems = problems
        self._launches = launches
        self._repositories: dict[str, Repository] = {}
        self._loaded = False
        self._stale: set[str] = set()
        self._changes = Changes()
        self._one_indexer = anyio.Lock()
        self._watcher = Watcher(problems, self._notice_change)
        self.running: dict[str, Refresh] = {}

    async def run(self, stopping: anyio.Event) -> None:
        for repository in await self.repositories():
            self._notice_change(repository.root)
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._watcher.run)
            tasks.start_soon(self._follow_changes)
            await stopping.wait()
            tasks.cancel_scope.cancel()

    def covers(self, root: str) -> bool:
        return root in self._repositories

    async def describe(
        self, root: str, path: str, denied_paths: tuple[str, ...] = ()
    ) -> str | None:
        """None unless the file is indexed as it now is. `denied_paths` are the reader's own."""
        repository = self._repositories.get(root)
        if repository is None or not grammar_of(path) or not path.isprintable():
            return None
        rules = (await self._settings(repository)).capture

        def is_allowed(path: str) -> bool:
            return not is_denied_name(join(root, path), denied_paths + rules.denied_paths)

        if not rules.readable or not is_allowed(path):
            return None
        file = await self._store.read(codegraph.neighbourhood, repository.seq, path, NEIGHBOURS)
        if file and file.stamp.partition("@")[0] != await on_disk(stamp_of, join(root, path)):
            self._notice_change(root)  # in case its folder has no watch
            return None
        return (summarise(file, is_allowed) or None) if file else None

    async def repositories(self) -> list[Repository]:
        if not self._loaded:
            stored = await self._store.read(codegraph.repositories)
            if not self._loaded:
                self._repositories, self._loaded = {each.root: each for each in stored}, True
        return [self._repositories[root] for root in sorted(self._repositories)]

    async def add(self, root: str, env: Mapping[str, str]) -> int:
        """Index a repository under this launch's rules, and return how many files were parsed."""
        settings = await on_disk(self._launches.resolve, env, root)
        settings.require_readable_rules()
        launch = {name: env[name] for name in STORED_VARIABLES if name in env}
        patterns = {}
        filed = (await on_disk(self._launches.resolve, launch, root)).capture.redact_patterns
        if settings.capture.redact_patterns != filed:
            launch[HAD_PATTERNS], patterns = "yes", {PATTERNS: env[PATTERNS]}
        await self.repositories()
        async with self._one_indexer:
            is_new = not self.covers(root)
            seq = await self._store.write(codegraph.add, root, launch)
            repository = self._repositories[root] = Repository(seq, root, launch | patterns)
            try:
                return await self._refresh(repository, in_background=False)
            except UserError:
                if is_new and not (await self._store.read(codegraph.totals, seq)).files:
                    await self._drop(repository)
                raise

    async def remove(self, root: str) -> None:
        async with self._one_indexer:
            if repository := self._repositories.get(root):
                await self._drop(repository)

    async def update(self, root: str) -> None:
        async with self._one_indexer:
            if (repository := self._repositories.get(root)) is None:
                return
            if await on_disk(is_repository, root):
                # A database that was damaged has been replaced by one without this row.
                stored = {k: value for k, value in repository.launch.items() if k != PATTERNS}
                repository.seq = await self._store.write(codegraph.add, root, stored)
                await self._refresh(repository, in_background=True)
            else:
                log.info("%s is no longer a repository; dropping its code graph", root)
                await self._drop(repository)

    def _notice_change(self, root: str) -> None:
        self._stale.add(root)
        self._changes.notify()

    async def _follow_changes(self) -> None:
        while True:
            await self._changes.wait()
            for root in sorted(self._stale):
                self._stale.discard(root)
                try:
                    await self.update(root)
                except UserError as error:
                    message = f"the code graph of {root} is not current: {error.cause}"
                    self._problems.report("code-graph", message, error.fix, root)

    async def _refresh(self, repository: Repository, in_background: bool) -> int:
        root, settings = repository.root, await self._settings(repository)
        rule_files = (str(settings.env_file), REPOSITORY_SETTINGS, ".git/info/exclude")
        watched = Watched(frozenset({root}), frozenset(join(root, file) for file in rule_files))
        try:
            job = self._job(repository, settings, in_background)
            refresh = self.running[root] = Refresh(self._store, job)
            await refresh.run()
        except UserError:
            if not self._watcher.watches(root):  # so that putting it right is noticed
                self._watcher.watch(root, watched)
            raise
        finally:
            self.running.pop(root, None)
        self._watcher.watch(root, watched._replace(folders=frozenset(refresh.folders)))
        self._problems.clear("code-graph", root)
        return refresh.parsed

    def _job(self, repository: Repository, settings: Settings, in_background: bool) -> Job:
        settings.require_readable_rules()
        if HAD_PATTERNS in repository.launch and PATTERNS not in repository.launch:
            cause = f"it was indexed under a launch's own {PATTERNS}, which is not stored"
            raise UserError(cause, f"put it in {settings.env_file}, and run `cognee-memd index`")
        rules = settings.capture
        place = (str(self._store.path), repository.seq, repository.root)
        return Job(*place, rules.denied_paths, rules.redact_patterns, in_background)

    async def _drop(self, repository: Repository) -> None:
        while await self._store.write(codegraph.drop_some, repository.seq):
            pass
        del self._repositories[repository.root]
        self._watcher.drop(repository.root)
        self._problems.clear("code-graph", repository.root)

    async def _settings(self, repository: Repository) -> Settings:
        return await on_disk(self._launches.resolve, repository.launch, repository.root)
