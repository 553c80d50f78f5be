"""Forwards one agent event to the daemon and prints its reply.

Usage: python -IS hook.py HOST [EVENT...], where each EVENT gets the deadline of a prompt.

Python compiles a script at each run but a module only once, so the work is in forwarding.py. This
always exits 0, because exit 2 erases the user's prompt. Both files must run on Python 3.9.
"""

import posix
import sys

VERSION = b"0.3.0"

try:
    sys.path.append(__file__.rpartition("/")[0])
    try:
        import forwarding
    except Exception:  # a full disk can leave half of its bytecode, which Python never mends
        sys.pycache_prefix = "/dev/null"
        import forwarding
    posix.write(1, forwarding.forward(VERSION))
finally:
    posix._exit(0)
