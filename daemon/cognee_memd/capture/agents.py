"""Identifies an agent's process by pid and creation time, since pids are reused."""

import sys
import time
from typing import Literal

import psutil

from cognee_memd.domain.records import Agent
from cognee_memd.hosts.adapter import Host

WRAPPERS = {"sh", "bash", "dash", "zsh", "fish", "ksh", "ash", "tcsh", "env", "timeout", "nice"}
CLOCK_TICK_SECONDS = 0.02  # a process's start is known no better
MAX_WRAPPERS = 6
SAME_MOMENT_SECONDS = 0.005
FIRST_PROCESS_CREATED = psutil.Process(1).create_time() if sys.platform == "darwin" else 0.0

Liveness = Literal["running", "gone", "replaced"]


def liveness_of(agent: Agent) -> Liveness:
    try:
        process = psutil.Process(agent.pid)
        if abs(created_at(process) - agent.created) >= SAME_MOMENT_SECONDS:
            return "replaced"
        return "gone" if process.status() == psutil.STATUS_ZOMBIE else "running"
    except psutil.NoSuchProcess:
        return "gone"
    except psutil.AccessDenied:
        return "running"


def find_agent(host: Host, parent_pid: int, env: dict[str, str]) -> Agent | None:
    named = env.get(host.pid_variable, "")
    try:
        process = psutil.Process(int(named)) if named.isdecimal() else past_wrappers(parent_pid)
        if process.pid <= 1:  # the hook was orphaned
            return None
        command = process.cmdline()
        shared, scripted = host.hosts_many_chats(command), host.is_scripted(command)
        return Agent(process.pid, created_at(process), shared, scripted)
    except (psutil.Error, ValueError, OverflowError):
        return None


def past_wrappers(pid: int) -> psutil.Process:
    process = psutil.Process(pid)
    for _ in range(MAX_WRAPPERS):
        if process.name().lstrip("-") not in WRAPPERS or process.ppid() <= 1:
            break
        process = psutil.Process(process.ppid())
    return process


def ancestors(pid: int) -> list[int]:
    """The pids above a process, nearest first."""
    try:
        return [parent.pid for parent in psutil.Process(pid).parents()] if pid > 0 else []
    except (psutil.Error, OverflowError):
        return []


def began_within(span: tuple[float, float], pid: int, agent: int | None) -> bool:
    """Whether the agent's child that this process descends from was started in that time."""
    try:
        process = psutil.Process(pid)
        child = next(each for each in (process, *process.parents()) if each.ppid() == agent)
        began = time.time() - (uptime() - created_at(child))
    except (psutil.Error, StopIteration):
        return False
    return span[0] < began < span[1] - CLOCK_TICK_SECONDS


def uptime() -> float:
    """On the clock of `created_at`."""
    if sys.platform == "linux":
        return time.clock_gettime(time.CLOCK_BOOTTIME)
    return time.time() - psutil.Process(1).create_time() + FIRST_PROCESS_CREATED


def created_at(process: psutil.Process) -> float:
    """A time that stays the same when the clock is set."""
    if sys.platform == "darwin":
        # psutil shifts every process by the clock's change since its import. Pid 1 shows how far.
        origin = psutil.Process(1).create_time() - FIRST_PROCESS_CREATED
    else:
        origin = psutil.boot_time()  # Linux counts from this, and it moves with the clock
    return round(process.create_time() - origin, 3)
