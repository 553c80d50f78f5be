"""Forks daemons from a process that has done their imports, which are most of a start's cost."""

import atexit
import json
import os
import runpy
import signal
import subprocess
import sys
from functools import cache
from importlib import import_module
from threading import Lock

PRELOADED = [
    "cognee_memd.daemon.process",
    "cognee_memd.daemon.methods.hooks",
    "cognee_memd.search.fusion",
    "cognee_memd.search.passages",
    "cognee_memd.cognee.api.client",
    "markdown_it",
    "uvloop",
    "anyio._backends._asyncio",
]

_one_request_at_a_time = Lock()


def fork_daemon(env, patient):
    """Run `python -m cognee_memd serve` in a process of its own, and return its pid."""
    with _one_request_at_a_time:
        print(json.dumps([env, patient]), file=parent().stdin, flush=True)
        pid = parent().stdout.readline()
    assert pid, "the daemon cannot be imported: see the captured stderr"
    return int(pid)


@cache
def parent():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = [sys.executable, "-I", __file__, "serve"]
    env = {"HOME": os.devnull, "PATH": os.defpath, "OPENBLAS_NUM_THREADS": "1"}
    process = subprocess.Popen(command, env=env, **pipes)
    atexit.register(end_parent)
    return process


def end_parent():
    if parent.cache_info().currsize:
        parent().communicate()
        parent.cache_clear()


def wait_to_be_forked():
    """Return what was asked for, in each child. The parent exits with stdin."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)  # so that no dead daemon stays as a zombie
    for line in sys.stdin:
        if pid := os.fork():
            print(pid, flush=True)
        else:
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
            os.dup2(2, 1)
            return json.loads(line)
    sys.exit()


if __name__ == "__main__":
    for module in PRELOADED:
        import_module(module)
    patience = runpy.run_path(os.path.join(os.path.dirname(__file__), "patience.py"))
    env, patient = wait_to_be_forked()
    if patient:
        patience["stretch_deadlines"]()
    os.environ.clear()
    os.environ.update(env)
    runpy.run_module("cognee_memd", run_name="__main__")
