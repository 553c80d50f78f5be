"""Writes a file in one step, so that nobody ever reads half of it."""

import os
import shutil
import tempfile
from pathlib import Path


def replace(target: Path, content: bytes, durable: bool = True) -> None:
    """A new file is private; one that exists keeps its mode. `durable` outlasts a power cut."""
    descriptor, draft = tempfile.mkstemp(".tmp", f".{target.name}.", target.parent)
    try:
        with open(descriptor, "wb") as file:
            file.write(content)
            file.flush()
            if durable:
                os.fsync(descriptor)
        if target.exists():
            shutil.copymode(target, draft)
        os.replace(draft, target)
    finally:
        Path(draft).unlink(missing_ok=True)
