"""Writes a file in one step, so that nobody ever reads half of it."""

import fcntl
import os
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path


def replace(target: Path, content: bytes, durable: bool = True) -> None:
    """A new file is private; one that exists keeps its mode. `durable` outlasts a power cut."""
    descriptor, draft = tempfile.mkstemp(".tmp", f".{target.name}.", target.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if durable:
                flush_to_disk(descriptor)
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)


def flush_to_disk(descriptor: int) -> None:
    os.fsync(descriptor)
    if sys.platform == "darwin":  # where fsync leaves the data in the drive's cache
        with suppress(OSError):  # not every file system can do more
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
