"""This copy of cognee-memd: the files beside its package, and what tells it from another copy."""

import os
import re
import sysconfig
import zlib
from functools import cache
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[3]


@cache
def assets() -> Path:
    """The folder that holds shims/, systemd/ and launchd/.

    A wheel keeps them in share/, whose path survives an upgrade of the package or of Python.
    """
    if (CHECKOUT / "shims/hook.py").exists():
        return CHECKOUT
    from importlib.metadata import files  # over a megabyte, which the daemon need not hold

    shim = next(file for file in files("cognee-memd") or [] if file.match("shims/hook.py"))
    return Path(os.path.abspath(str(shim.locate()))).parents[1]


PACKAGE = Path(__file__).resolve().parents[1]


def libraries() -> list[str]:
    """Each that we need, with its version. The tools that `make test` adds are not among them."""
    records = Path(sysconfig.get_path("purelib")).glob("*.dist-info/METADATA")
    unseen = {record.parent.name.partition("-")[0].lower(): record for record in records}
    needed, found = ["cognee-memd"], []
    while needed:  # not with importlib.metadata, for the reason above
        if record := unseen.pop(re.sub("[-.]", "_", needed.pop().lower()), None):
            found.append(record.parent.name)
            text = record.read_text("utf-8", "replace")
            needed += re.findall(r"\nRequires-Dist: (?!.*extra ==)([\w.-]+)", text)
    return sorted(found)


@cache
def fingerprint() -> str:
    """Of the package's place and files and the libraries, as they were at the first call."""
    # A hook between a pull and its install starts the new code without the libraries it needs.
    checksum = zlib.crc32(os.fsencode("/".join(libraries())))
    for folder, inner, names in os.walk(PACKAGE):
        inner[:] = sorted(set(inner) - {"__pycache__"})
        # An editor's swap files and backups are not code.
        for name in sorted(name for name in names if name[0] not in ".#" and name[-1] != "~"):
            path = Path(folder, name)
            checksum = zlib.crc32(os.fsencode(path) + path.read_bytes(), checksum)
    return f"{checksum:08x}"
