"""The code graph in the daemon: which repositories are indexed, and running their indexer."""

import logging
import signal
import subprocess
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from os.path import join

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import Changes, on_disk
from cognee_memd.base.problems import Problems
from cognee_memd.base.project import REPOSITORY_SETTINGS
from cognee_memd.codegraph.summary import summarise
from cognee_memd.codegraph.watcher import Watched, Watcher
from cognee_memd.codegraph.worktree import is_repository, stamp_of
from cognee_memd.domain import code_graph
from cognee_memd.domain.code_graph import Job, grammar_of
from cognee_memd.privacy.paths import is_denied_name
from cognee_memd.settings import Launches, Settings
from cognee_memd.store import codegraph
from cognee_memd.store.codegraph import Repository
from cognee_memd.store.database import Store

log = logging.getLogger(__name__)

INDEXER = (sys.executable, "-I", "-m", "cognee_memd.codegraph.indexer")
BATCH_FILES = 40
BATCH_BYTES = 64 << 10
MAX_MESSAGE_BYTES = 32 << 20
MAX_CRASHES = 10  # in one refresh
SILENCE_SECONDS = 900.0
ASKED_TO_END = (-signal.SIGTERM, -signal.SIGINT, -signal.SIGHUP)
CRASHED = "the parser failed"

_decoder = msgspec.json.Decoder(code_graph.Message)


class Refresh:
    def __init__(self, store: Store, job: code_graph.Job) -> None:
        self.folders: list[str] = []
        self.read = 0
        self.total = 0
        self.parsed = 0
        self._store = store
        self._job = job
        self._reading: code_graph.Reading | None = None
        self._batch: list[code_graph.Change] = []
        self._batch_bytes = 0

    async def run(self) -> None:
        for _ in range(MAX_CRASHES):
            code = await self._run_indexer()
            if code == 0:
                return
            if self._reading and code not in ASKED_TO_END:
                log.warning("the parser ended with status %d; a file is skipped", code)
                path, stamp = self._reading.path, self._reading.stamp
                self._batch.append(code_graph.Parsed(path, stamp, skipped=CRASHED))
            elif code > 0:
                break
            await self._flush()
        cause = f"the indexer ended with status {code} on {self._job.root}"
        raise UserError(cause, "run `cognee-memd index` there to go on")

    async def _run_indexer(self) -> int:
        self._reading = None
        # Its traceback could quote source code, so it stays out of the log.
        async with await anyio.open_process(INDEXER, stderr=subprocess.DEVNULL) as process:
            try:
                with suppress(anyio.IncompleteRead, anyio.BrokenResourceError):
                    await self._converse(process)
                return await process.wait()
            except TimeoutError:
                cause = f"the indexer hung on {self._job.root}"
                raise UserError(cause, "see whether `git status` works there") from None
            finally:
                with suppress(ProcessLookupError):
                    process.kill()

    async def _converse(self, process: Process) -> None:
        assert process.stdin and process.stdout
        await process.stdin.send(msgspec.json.encode(self._job) + b"\n")
        lines = BufferedByteReceiveStream(process.stdout)
        while True:
            with anyio.fail_after(SILENCE_SECONDS):
                line = await lines.receive_until(b"\n", MAX_MESSAGE_BYTES)
            self._batch_bytes += len(line)
            await self._handle(_decoder.decode(line))

    async def _handle(self, message: code_graph.Message) -> None:
        self._reading = None
        match message:
            case code_graph.Listed():
                self.folders, self.total = message.folders, self.read + message.changed
            case code_graph.Reading():
                self._reading = message
                self.read += 1
            case code_graph.Failed():
                raise UserError(message.cause, message.fix)
            case code_graph.Finished():
                await self._flush()
                await self._store.write(codegraph.finish, self._job.repository, message.layout)
            case _:
                self.parsed += isinstance(message, code_graph.Parsed) and not message.skipped
                self._batch.append(message)
                if len(self._batch) >= BATCH_FILES or self._batch_bytes >= BATCH_BYTES:
                    await self._flush()

    async def _flush(self) -> None:
        batch, self._batch, self._batch_bytes = self._batch, [], 0
        if batch:
            await self._store.write(codegraph.apply, self._job.repository, batch, time.time())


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
