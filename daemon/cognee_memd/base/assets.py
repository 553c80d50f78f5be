"""The files that this copy of cognee-memd has beside its package."""

import os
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


def native_shim() -> Path:
    """It is there only if `make` or the wheel's build had a compiler."""
    return assets() / "build/hook"


def has_native_shim() -> bool:
    return os.access(native_shim(), os.X_OK)
