"""Tells apart two copies of one release, such as a checkout before and after a move or a pull."""

import os
import sysconfig
import zlib
from functools import cache
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1]


@cache
def fingerprint() -> str:
    """Of the package's place and files and the libraries, as they were at the first call."""
    # A hook between a pull and its install starts the new code without the libraries it needs.
    libraries = {path.name for path in Path(sysconfig.get_path("purelib")).glob("[!.]*")}
    checksum = zlib.crc32(os.fsencode("/".join(sorted(libraries - {"__pycache__"}))))
    for folder, inner, names in os.walk(PACKAGE):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        # An editor's swap files and backups are not code.
        for name in sorted(name for name in names if name[0] not in ".#" and name[-1] != "~"):
            path = Path(folder, name)
            checksum = zlib.crc32(os.fsencode(path) + path.read_bytes(), checksum)
    return f"{checksum:08x}"
