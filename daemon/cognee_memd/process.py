"""The daemon as a process: its lock, its socket, its signals and its handover."""

import logging
import os
import re
import resource
import signal
import socket
import sys
import time
from contextlib import suppress
from typing import IO

import anyio
from anyio.abc import TaskGroup

from cognee_memd import __version__
from cognee_memd.daemon import Daemon
from cognee_memd.errors import UserError
from cognee_memd.logs import log_to_file
from cognee_memd.methods import bind_methods
from cognee_memd.rpc import sockets
from cognee_memd.rpc.server import Server
from cognee_memd.rpc.starter import try_lock
from cognee_memd.state import StateFolder

log = logging.getLogger(__name__)

LOCK_WAIT_SECONDS = 1.0  # outlasts a client's look at the lock
FIRST_DRAIN_SECONDS = 0.4
FILE_CHECK_SECONDS = 2.0
LAST_REPLY_SECONDS = 0.1
WANTED_DESCRIPTORS = 8192
THREAD_SWITCH_SECONDS = 0.001  # the default lets background work hold a hook up for 5 ms a hop


def serve(state: StateFolder, max_batch: int) -> None:
    os.umask(0o077)
    try:
        state.create()
        lock = state.lock.open("ab")
    except OSError as error:
        raise state.unwritable(error) from None
    with lock:
        acquire(lock, state)
        os.chdir(state.path)
        log_to_file(state, also_stderr=sys.stderr.isatty())
        sys.setswitchinterval(THREAD_SWITCH_SECONDS)
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < WANTED_DESCRIPTORS:
            allowed = WANTED_DESCRIPTORS if hard < 0 else min(hard, WANTED_DESCRIPTORS)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        log.info("cognee-memd %s started as pid %d", __version__, os.getpid())
        anyio.run(run, state, lock, max_batch, backend_options={"use_uvloop": True})
        log.info("stopped")


def acquire(lock: IO[bytes], state: StateFolder) -> None:
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while not try_lock(lock):
        if time.monotonic() > deadline:
            cause = f"a daemon is already running for {state.path}"
            raise UserError(cause, "use it, or end it with `cognee-memd stop`")
        time.sleep(0.02)
    with suppress(OSError):  # only a hint, for `stop` to find a hung daemon
        os.ftruncate(lock.fileno(), 0)
        os.write(lock.fileno(), b"%d\n" % os.getpid())


async def run(state: StateFolder, lock: IO[bytes], max_batch: int) -> None:
    daemon = Daemon(state, max_batch)
    try:
        # The store outlives the other tasks, so that they can write as they wind down.
        async with anyio.create_task_group() as storage:
            storage.start_soon(daemon.store.run)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(stop_on_signal, daemon)
                tasks.start_soon(listen, daemon, lock, tasks)
                await daemon.stopping.wait()
                await anyio.sleep(LAST_REPLY_SECONDS)
                tasks.cancel_scope.cancel()
            storage.cancel_scope.cancel()
    finally:
        await daemon.store.close()


async def stop_on_signal(daemon: Daemon) -> None:
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async for _ in signals:
            daemon.stopping.set()


async def listen(daemon: Daemon, lock: IO[bytes], tasks: TaskGroup) -> None:
    state = daemon.state
    server = Server(bind_methods(daemon), Handover(daemon).steps_aside)
    listening: socket.socket = sockets.handed_over() or sockets.bind(state)
    # Bound but not yet accepting: what was spooled is stored before what follows it.
    drained = anyio.Event()
    tasks.start_soon(catch_up, daemon, tasks, drained)
    with anyio.move_on_after(FIRST_DRAIN_SECONDS):
        await drained.wait()
    while True:
        async with anyio.create_task_group() as accepting:
            accepting.start_soon(server.accept, listening, tasks)
            await until_a_file_goes(state, lock)
            accepting.cancel_scope.cancel()
        if not holds_the_lock(state, lock):
            log.warning("the lock file was removed, so another daemon may start; stopping")
            daemon.stopping.set()
            return
        log.warning("the socket was removed; binding it again")
        listening = sockets.bind(state)


async def catch_up(daemon: Daemon, tasks: TaskGroup, drained: anyio.Event) -> None:
    await daemon.recorder.drain()
    drained.set()
    daemon.start_background(tasks)


async def until_a_file_goes(state: StateFolder, lock: IO[bytes]) -> None:
    while True:
        await anyio.sleep(FILE_CHECK_SECONDS)
        if not (state.socket.exists() and holds_the_lock(state, lock)):
            return


def holds_the_lock(state: StateFolder, lock: IO[bytes]) -> bool:
    try:
        return os.path.samestat(state.lock.stat(), os.fstat(lock.fileno()))
    except FileNotFoundError:
        return False


class Handover:
    """Steps aside for a newer client, once: what starts next may be this old release again."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._note = daemon.state.path / "handover"
        self._tried = release(self._note.read_text(errors="replace") if self._note.exists() else "")
        if self._tried <= release(__version__):
            self._note.unlink(missing_ok=True)

    def steps_aside(self, client_version: str) -> bool:
        if client_version == __version__ or release(client_version) <= release(__version__):
            return False
        if release(client_version) <= self._tried:
            message = f"the daemon ({__version__}) is older than one of its clients"
            fix = "run `cognee-memd setup` from the newer release"
            self._daemon.problems.report("old-daemon", message, fix)
            return False
        version = ".".join(map(str, release(client_version)))
        log.info("handing over to %s", version)
        self._note.write_text(version)
        self._daemon.stopping.set()
        return True


def release(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"[0-9]{1,9}", version[:32])[:3]))
