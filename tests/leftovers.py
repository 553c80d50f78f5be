"""Finds the processes that this run has started, wherever they have gone since.

Daemons leave their parent, session and environment behind, but not their resource limits. So a run
marks itself with a number of its own as the limit on file locks, which Linux no longer enforces.
Other systems have no such limit, and nothing is found there.
"""

import os
import resource
import secrets
import sys
import time
from contextlib import suppress

import psutil

LEAVING_SECONDS = 30  # for a process that has been told to end, on a busy machine


def mark_this_run():
    if sys.platform == "linux":
        hard = resource.getrlimit(psutil.RLIMIT_LOCKS)[1]
        resource.setrlimit(psutil.RLIMIT_LOCKS, (2**61 + secrets.randbits(60), hard))


def own_mark():
    """None outside a run of the tests."""
    mark = resource.getrlimit(psutil.RLIMIT_LOCKS)[0] if sys.platform == "linux" else 0
    return mark if 2**61 <= mark < 2**62 else None


def running(home=None):
    """With `home`, only those that have it as their HOME."""
    found, mark = [], own_mark()
    for pid in psutil.pids() if mark else []:
        with suppress(psutil.Error, OSError):
            if pid == os.getpid() or resource.prlimit(pid, psutil.RLIMIT_LOCKS)[0] != mark:
                continue
            process = psutil.Process(pid)
            is_wanted = home is None or process.environ().get("HOME") == str(home)
            if is_wanted and process.status() != psutil.STATUS_ZOMBIE:
                found.append(process)
    return found


def end(home=None):
    """Until none is left, since one may start another in its last moment."""
    while found := running(home):
        for process in found:
            with suppress(psutil.Error):
                process.kill()
        time.sleep(0.01)


def outliving():
    """Ends and describes those that do not leave by themselves."""
    deadline = time.monotonic() + LEAVING_SECONDS
    while (found := running()) and time.monotonic() < deadline:
        time.sleep(0.1)
    lines = []
    for process in found:
        with suppress(psutil.Error):
            command, home = " ".join(process.cmdline()), process.environ().get("HOME")
            lines.append(f"{process.pid} {command} (HOME={home})")
    end()
    return lines
