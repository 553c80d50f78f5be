"""A shim and a daemon whose hook deadlines are ten times as long.

A test of what is recalled would otherwise fail whenever the machine is busy. Tests of the deadlines
themselves are marked `punctual`, and get the real ones.

Run as a script, this is `python -m cognee_memd` with the longer deadlines.
"""

import atexit
import runpy
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path

TIMES = 10
SHIM = Path(__file__).resolve().parents[1] / "shims/hook.py"
DEADLINES = {
    "daemon.methods.hooks": [
        "WRITER_SECONDS",
        "RECALL_SECONDS",
        "NOTICE_SECONDS",
        "QUICK_RECALL_SECONDS",
        "DERIVING_WAITS",
        "NEW_CHECKOUT_SECONDS",
        "SHIM_SECONDS",
        "QUICK_SHIM_SECONDS",
    ],
    "recall.changes": ["DISK_SECONDS"],
    "recall.instruction_files": ["DISK_SECONDS"],
    "recall.service": ["SERVER_SECONDS"],
}


def stretched(value):
    if isinstance(value, dict):
        return {key: stretched(each) for key, each in value.items()}
    if isinstance(value, tuple):
        return (stretched(value[0]), *value[1:])
    return value * TIMES


def stretch_deadlines():
    for path, names in DEADLINES.items():
        module = import_module(f"cognee_memd.{path}")
        for name in names:
            setattr(module, name, stretched(getattr(module, name)))


@cache
def patient_shim():
    source = SHIM.read_text()
    [line] = [line for line in source.splitlines() if line.startswith("QUICK_SECONDS")]
    longer = f"{line}\nQUICK_SECONDS *= {TIMES}\nRECALL_SECONDS *= {TIMES}"
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    shim = Path(folder.name, SHIM.name)
    shim.write_text(source.replace(line, longer))
    return shim


if __name__ == "__main__":
    stretch_deadlines()
    runpy.run_module("cognee_memd", run_name="__main__")
