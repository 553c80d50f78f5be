"""The daemon as a process: its lock, its socket and its signals."""

import faulthandler
import gc
import logging
import os
import re
import resource
import signal
import socket
import sys
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import IO

import anyio
from anyio.abc import TaskGroup

from cognee_memd import __version__
from cognee_memd.base import heap
from cognee_memd.base.errors import UserError
from cognee_memd.base.jobs import next_poll
from cognee_memd.base.package import fingerprint
from cognee_memd.base.state import SPAWNED, StateFolder, try_lock
from cognee_memd.daemon.idleness import Idleness
from cognee_memd.daemon.methods import bind_methods
from cognee_memd.daemon.wiring import Daemon
from cognee_memd.privacy.logs import log_to_file
from cognee_memd.rpc.client import connect
from cognee_memd.rpc.server import Server, bind, handed_over
from cognee_memd.store.database import MAX_BATCH

log = logging.getLogger(__name__)

LOCK_WAIT_SECONDS = 1.0  # outlasts a client's look at the lock
TAKEOVER_SECONDS = 30.0  # for a daemon that a hook started to see the manager's socket, and stop
FIRST_DRAIN_SECONDS = 0.4
LAST_CALL_SECONDS = 0.25
LAST_REPLY_SECONDS = 0.1
STUCK_SECONDS = 120.0
WANTED_DESCRIPTORS = 8192
# A hook gives up the interpreter at each of its 60 or so system and SQLite calls, and must win it
# back from any background work. The default lets each of those take 5 ms.
THREAD_SWITCH_SECONDS = 0.0001


def serve(state: StateFolder, max_batch: int = MAX_BATCH) -> None:
    os.umask(0o077)
    managers, spawned = handed_over(), SPAWNED in os.environ
    try:
        if not spawned:  # or else its client has made the folder
            state.create()
        state.never_create_again()
        lock = state.lock.open("ab")
    except OSError as error:
        raise state.unwritable(error) from None
    with lock:
        acquire(lock, state, TAKEOVER_SECONDS if managers else LOCK_WAIT_SECONDS)
        os.chdir(state.path)
        log_to_file(state, also_stderr=sys.stderr.isatty())
        os.environ["OPENBLAS_NUM_THREADS"] = "1"  # numpy would start one for each core, unused
        heap.share_one_arena()
        sys.setswitchinterval(THREAD_SWITCH_SECONDS)
        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        if 0 <= soft < WANTED_DESCRIPTORS:
            allowed = WANTED_DESCRIPTORS if hard < 0 else min(hard, WANTED_DESCRIPTORS)
            resource.setrlimit(resource.RLIMIT_NOFILE, (allowed, hard))
        log.info("cognee-memd %s (%s) started as pid %d", __version__, fingerprint(), os.getpid())
        gc.freeze()  # or each full collection walks all that the imports made, during some hook
        try:
            listener = Listener(state, lock, managers, on_demand=spawned or bool(managers))
            with closing(listener):  # before the lock goes, so that no client connects in vain
                anyio.run(run, state, listener, max_batch, backend_options={"use_uvloop": True})
        except Exception as error:
            log.error("stopped: %s", error, exc_info=not isinstance(error, UserError))
            raise
        log.info("stopped")


def acquire(lock: IO[bytes], state: StateFolder, patience: float) -> None:
    deadline = time.monotonic() + patience
    while not try_lock(lock):
        if time.monotonic() > deadline:
            cause = f"a daemon is already running for {state.path}"
            raise UserError(cause, "use it, or end it with `cognee-memd stop`")
        time.sleep(0.02)
    with suppress(OSError):  # only a hint, for `stop` to find a hung daemon
        os.ftruncate(lock.fileno(), 0)
        os.write(lock.fileno(), b"%d\n" % os.getpid())


async def run(state: StateFolder, listener: "Listener", max_batch: int) -> None:
    while True:
        daemon = Daemon(state, max_batch)
        await run_until_stopped(daemon, listener)
        if not daemon.restarting:
            return


async def run_until_stopped(daemon: Daemon, listener: "Listener") -> None:
    try:
        # The store outlives the other tasks, so that they can write as they wind down.
        async with anyio.create_task_group() as storage:
            storage.start_soon(daemon.store.run)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(stop_on_signal, daemon)
                tasks.start_soon(feed_watchdog)
                tasks.start_soon(listener.serve, daemon, tasks)
                try:
                    await daemon.stopping.wait()
                finally:
                    daemon.stopping.set()  # watchfiles' threads end only on this
                await anyio.sleep(LAST_REPLY_SECONDS)
                tasks.cancel_scope.cancel()
            storage.cancel_scope.cancel()
    finally:
        daemon.recorder.close()
        await daemon.store.close()


async def feed_watchdog() -> None:
    """A daemon that spins or deadlocks ends itself, and the next hook starts a sound one."""
    while True:
        faulthandler.dump_traceback_later(STUCK_SECONDS, exit=True)
        await anyio.sleep(STUCK_SECONDS / 4)


async def stop_on_signal(daemon: Daemon) -> None:
    with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT, signal.SIGHUP) as signals:
        async for _ in signals:
            daemon.stopping.set()


class Listener:
    def __init__(
        self, state: StateFolder, lock: IO[bytes], managers: socket.socket | None, on_demand: bool
    ) -> None:
        self._state = state
        self._lock = lock
        self._on_demand = on_demand
        self._is_managers = managers is not None
        try:
            self._socket = managers or bind(state)
        except OSError as error:
            raise state.unwritable(error) from None
        # A manager goes on handing over a socket whose path a daemon has taken from it.
        self._file = None if managers and not is_listened_on(state) else identity(state.socket)

    async def serve(self, daemon: Daemon, tasks: TaskGroup) -> None:
        idleness = Idleness(daemon)
        methods = idleness.counting(bind_methods(vars(daemon)))
        server = Server(methods, Handover(daemon).steps_aside)
        # Bound but not yet accepting: what was spooled is stored before what follows it.
        with anyio.move_on_after(FIRST_DRAIN_SECONDS):
            await daemon.start(tasks).wait()
        while True:
            async with anyio.create_task_group() as accepting:
                accepting.start_soon(server.accept, self._socket.dup(), tasks)
                if is_idle := await self._until_idle_or_a_file_goes(daemon, idleness):
                    await self._shut_the_door(accepting)
                accepting.cancel_scope.cancel()
            if is_idle and await idleness.is_long():
                log.info("long unused; the next hook or command starts it again")
                break
            if not self._holds_the_lock():
                log.warning("the lock file was removed, so another daemon may start; stopping")
                break
            if self._has_its_path():
                continue
            # As after a login. This connection has the manager start a daemon, which takes over.
            if is_listened_on(self._state):
                log.info("a service manager has made a new socket; making way for its daemon")
                break
            if not is_idle:
                log.warning("the socket was removed; binding it again")
            self._socket.close()
            self._socket, self._is_managers = bind(self._state), False
            self._file = identity(self._state.socket)
        daemon.stopping.set()

    def close(self) -> None:
        self._socket.close()

    async def _until_idle_or_a_file_goes(self, daemon: Daemon, idleness: Idleness) -> bool:
        """Return whether it is idle."""
        while True:
            await next_poll()
            is_idle = self._on_demand and await idleness.is_long()
            if not (self._has_its_path() and self._holds_the_lock()):
                return False
            if daemon.store.is_replaced():
                log.warning("the database was removed or replaced; opening it again")
                with suppress(UserError):  # the old file's WAL must not be applied to the new
                    await daemon.store.checkpoint()
                daemon.restart()
            elif is_idle:
                return True

    async def _shut_the_door(self, accepting: TaskGroup) -> None:
        """Whoever comes now waits for the next daemon. Whoever has connected has time to ask."""
        if self._is_managers:
            accepting.cancel_scope.cancel()  # the manager keeps the queue
        else:
            self._state.socket.unlink(missing_ok=True)
        with anyio.CancelScope(shield=True):
            await anyio.sleep(LAST_CALL_SECONDS)

    def _has_its_path(self) -> bool:
        return self._file is not None and self._file == identity(self._state.socket)

    def _holds_the_lock(self) -> bool:
        try:
            return os.path.samestat(self._state.lock.stat(), os.fstat(self._lock.fileno()))
        except FileNotFoundError:
            return False


def is_listened_on(state: StateFolder) -> bool:
    if connection := connect(state):
        connection.close()
    return connection is not None


def identity(path: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        found = path.stat()
        return found.st_dev, found.st_ino
    return None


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
