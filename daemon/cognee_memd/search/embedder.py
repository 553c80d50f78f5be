"""Gets the model ready when it is first needed, and embeds waiting turns in the background."""

from __future__ import annotations

import logging
import math
import resource
import subprocess
import time
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import cache
from typing import TYPE_CHECKING, Literal

import anyio
from anyio import to_thread

from cognee_memd.base.jobs import Backoff
from cognee_memd.base.problems import Problems
from cognee_memd.base.workers import Worker, Workers
from cognee_memd.episodes.derivation import digest, embedded_text, passages_of
from cognee_memd.search import model
from cognee_memd.store import vectors
from cognee_memd.store.database import Store

if TYPE_CHECKING:
    from cognee_memd.search.encoder import Encoder

log = logging.getLogger(__name__)

State = Literal["ready", "downloading", "missing", "off", "unsupported"]

BATCH_TURNS = 4  # few, so that a new turn does not wait long behind an import
MANY_TURNS = 48  # fewer are not worth loading the model in another process for
NICENESS = 19
NEW_SECONDS = 3600  # a turn of this age may be a live chat's, and is never left to the workers
HURRY_SECONDS = 1.0
FETCH_SECONDS = 900
FIRST_RETRY_SECONDS = 60
LAST_RETRY_SECONDS = 6 * 3600
AMPLE_MEMORY_MB = 2048
LEAST_ADDRESS_SPACE_MB = 400  # the daemon maps about 200 without the model, and 300 with it
PROBLEM = "embedding-model"


class Embedder:
    def __init__(self, store: Store, problems: Problems, enabled: bool) -> None:
        self._store, self._problems, self._enabled = store, problems, enabled
        self._runnable = model.runnable()
        self._encoder: Encoder | None = None
        self._wanted = False
        self._work = store.watch(
            "INSERT ON indexed_turns", "UPDATE ON indexed_turns", "INSERT ON lessons"
        )
        self._settled = anyio.Event()
        self._fetching = False
        self._damaged = False
        self._backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS)
        self._failed: set[int] = set()  # the `change` of each turn that cannot be embedded
        self._taken: set[int] = set()  # and of each that is being embedded
        self._taking = anyio.Lock()
        self._hurry_until = 0.0
        self._workers = Workers(self._lend, NICENESS, store.path.parent, self._work)

    @property
    def state(self) -> State:
        if not self._enabled:
            return "off"
        if not self._runnable:
            return "unsupported"
        if self._encoder or (model.present() and not self._damaged):
            return "ready"
        about_to_fetch = self._wanted and self._may_fetch()
        return "downloading" if self._fetching or about_to_fetch else "missing"

    @property
    def loaded(self) -> Encoder | None:
        return self._encoder

    def want(self) -> None:
        if self._encoder is None:
            self._wanted = True
            self._work.notify()

    def hurry(self) -> None:
        """Somebody waits, so work beside the workers: on a busy machine, they get little time."""
        self._hurry_until = time.monotonic() + HURRY_SECONDS
        self.want()
        self._work.notify()

    async def encoder(self, patience: float) -> Encoder | None:
        """Waits so many seconds for a model that is on the disk to load, never for a download."""
        self.want()
        if self._encoder is None and self.state == "ready":
            with anyio.move_on_after(patience):
                await self._settled.wait()
        return self._encoder

    async def run(self) -> None:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(self._workers.run)
            while self._enabled and self._runnable:
                self._work.take()
                if not await self._work_once():
                    await self._work.wait()

    async def _work_once(self) -> bool:
        if not self._workers.at_work and await self._is_for_workers():
            self._workers.start()
        only_new = self._workers.at_work and time.monotonic() > self._hurry_until
        since = time.time() - NEW_SECONDS if only_new else -math.inf
        lessons = await self._store.read(vectors.waiting_lessons, model.NAME, BATCH_TURNS)
        if self._encoder is None and (lessons or self._wanted or await self._waiting(1, since)):
            await self._prepare()
            return self._encoder is not None
        if not (encoder := self._encoder):
            return False
        if lessons:
            packed = await to_thread.run_sync(encoder.lessons, lessons)
            await self._store.write(vectors.save_lessons, model.NAME, packed)
            return True
        async with self._next_batch(since) as untaken:
            # At the end, take over from a worker that is slow.
            if batch := untaken or await self._waiting(1, since):
                embedded = await to_thread.run_sync(embed, encoder, batch)
                await self._store.write(vectors.save, model.NAME, embedded)
                self._pass_over({turn.change for turn in batch} - embedded.keys())
        return bool(batch)

    async def _is_for_workers(self) -> bool:
        many = MANY_TURNS + len(self._failed)
        return self.state == "ready" and await self._store.read(
            vectors.more_wait_than, many, model.NAME
        )

    async def _lend(self, worker: Worker) -> bool:
        async with self._next_batch(-math.inf) as batch:
            if batch:
                embedded = await worker.call(embed_in_worker, batch)
                await self._store.write(vectors.save, model.NAME, embedded)
        return bool(batch)

    @asynccontextmanager
    async def _next_batch(self, since: float) -> AsyncIterator[list[vectors.Waiting]]:
        async with self._taking:
            batch = await self._waiting(BATCH_TURNS, since, self._taken)
            self._taken |= (changes := {turn.change for turn in batch})
        try:
            yield batch
        finally:
            self._taken -= changes

    async def _waiting(
        self, limit: int, since: float, skip: Iterable[int] = ()
    ) -> list[vectors.Waiting]:
        passed = [*self._failed, *skip]
        return await self._store.read(vectors.waiting, model.NAME, limit, passed, since)

    def _pass_over(self, failed: set[int]) -> None:
        if failed:
            self._failed |= failed
            message = f"{len(self._failed)} turn(s) could not be embedded; keywords still find them"
            self._problems.report("embedding", message, "see the log; the next start tries again")

    async def _prepare(self) -> None:
        """After a failure, the next turn or search tries again once the pause is over."""
        if not model.present() and self._may_fetch():
            await self._fetch()
        if model.present() and not (self._damaged and self._backoff.remaining):
            try:
                self._encoder = await to_thread.run_sync(load)
            except Exception as error:  # onnxruntime and tokenizers share no narrower class
                self._damaged = True
                self._fail(*why_not_loaded(error))
            else:
                self._problems.clear(PROBLEM)
            self._settled.set()
        self._wanted = False

    def _may_fetch(self) -> bool:
        return not model.offline() and not self._backoff.remaining

    async def _fetch(self) -> None:
        self._fetching = True
        cause = f"cannot fetch {model.REPOSITORY}: the download did not finish"
        try:
            with anyio.move_on_after(FETCH_SECONDS):
                done = await anyio.run_process(model.FETCH, stdin=subprocess.DEVNULL, check=False)
                cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2] or cause
        finally:
            self._fetching = False
        if model.present():
            self._damaged = False
        else:
            self._fail(
                cause, "check the connection to Hugging Face, or set COGNEE_EMBEDDINGS=false"
            )

    def _fail(self, cause: str, fix: str) -> None:
        self._problems.report(PROBLEM, f"{cause[:300]}; recall uses keywords only", fix)
        self._backoff.fail()


def load() -> Encoder:
    # Libraries stay mapped after a failed load, and would leave no room for a search by keywords.
    if 0 <= resource.getrlimit(resource.RLIMIT_AS)[0] >> 20 < LEAST_ADDRESS_SPACE_MB:
        raise MemoryError("it would not fit")
    from cognee_memd.search.encoder import Encoder

    return Encoder(model.folder())


def why_not_loaded(error: Exception) -> tuple[str, str]:
    """The cause and the fix. Under a memory cap, the libraries' errors do not name the cap."""
    caps = [
        resource.getrlimit(kind)[0] >> 20 for kind in (resource.RLIMIT_AS, resource.RLIMIT_DATA)
    ]
    cause = f"cannot load {model.REPOSITORY}"
    if low := [cap for cap in caps if 0 <= cap < AMPLE_MEMORY_MB]:
        fix = f"allow it {AMPLE_MEMORY_MB} MB (`ulimit -v`, `-d`), or set COGNEE_EMBEDDINGS=false"
        return f"{cause} while the daemon's memory is limited to {min(low)} MB: {error}", fix
    if isinstance(error, MemoryError):
        return f"{cause}: out of memory", "free some memory, or set COGNEE_EMBEDDINGS=false"
    if isinstance(error, ImportError):
        return f"{cause}: {error}", "install cognee-memd again"
    return f"{cause}: {error}", f"delete {model.folder().parents[1]} and run `cognee-memd setup`"


def embedding_of(encoder: Encoder, waiting: vectors.Waiting) -> vectors.Embedding:
    _, source, passages = waiting
    texts = embedded_text(source, passages_of(source.turn)[0] if passages is None else passages)
    return encoder.passages(texts[:-1], texts[-1])._replace(digest=digest(*texts))


def embed(encoder: Encoder, batch: list[vectors.Waiting]) -> dict[int, vectors.Embedding]:
    embedded = {}
    for turn in batch:
        try:
            embedded[turn.change] = embedding_of(encoder, turn)
        except Exception:  # one turn must not hold up the others
            log.exception("cannot embed a turn")
    return embedded


workers_encoder = cache(load)


def embed_in_worker(batch: list[vectors.Waiting]) -> dict[int, vectors.Embedding]:
    """A fault leaves the batch to the daemon, which finds and reports the turn."""
    return {turn.change: embedding_of(workers_encoder(), turn) for turn in batch}
