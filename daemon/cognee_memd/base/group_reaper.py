"""Runs a command, and ends its whole process group once the daemon has gone, however it went.

    python -IS group_reaper.py LIFELINE COMMAND...

LIFELINE is the reading end of a pipe that only the daemon can write to, so the kernel closes it
even after SIGKILL. The reaper leads the group. If the command ends first, the reaper exits with
its status and leaves the rest of the group to the daemon.
"""

import os
import signal
import subprocess
import sys
import threading
import time

GRACE_SECONDS = 3


def end_group_after(lifeline: int, abandoned: threading.Event) -> None:
    os.read(lifeline, 1)
    abandoned.set()
    os.killpg(0, signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os.killpg(0, signal.SIGKILL)


def main() -> int:
    signal.signal(signal.SIGTERM, lambda *_: None)  # unlike SIG_IGN, a handler is not inherited
    child = subprocess.Popen(sys.argv[2:])
    abandoned = threading.Event()
    watch = (int(sys.argv[1]), abandoned)
    threading.Thread(target=end_group_after, args=watch, daemon=True).start()
    status = child.wait()
    if abandoned.is_set():
        os.killpg(0, signal.SIGKILL)
    return status if status >= 0 else 128 - status


if __name__ == "__main__":
    sys.exit(main())
