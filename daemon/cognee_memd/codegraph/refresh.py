"""Runs the indexer process for one repository, and stores what it says in short batches."""

import logging
import signal
import subprocess
import sys
import time
from contextlib import suppress

import anyio
import msgspec
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from cognee_memd.base.errors import UserError
from cognee_memd.domain import code_graph
from cognee_memd.store import codegraph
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
