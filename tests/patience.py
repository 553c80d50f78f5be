"""A shim and a daemon whose hook deadlines are ten times as long.

A test of what is recalled would otherwise fail whenever the machine is busy. Tests of the deadlines
themselves are marked `punctual`, and get the real ones.

Run as a script, this is `python -m cognee_memd` with the longer deadlines.
"""

import atexit
import re
import runpy
import shutil
import sysconfig
import tempfile
import venv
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
    "daemon.commits": ["PROMPT_SECONDS"],
    "memory.working_tree": ["DISK_SECONDS"],
    "memory.rules": ["DISK_SECONDS"],
    "recall.at_prompt": ["SERVER_SECONDS"],
    "capture.fallback": ["DELIVERY_SECONDS"],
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


def copy_shims(folder):
    """Return the patient hook.py. OpenCode's plugins lie beside it."""
    shims = shutil.copytree(SHIM.parent, folder / "shims", ignore=lambda *_: ["__pycache__"])
    forwarding, link = shims / "forwarding.py", shims / "opencode-link.mjs"
    source = forwarding.read_text()
    [line] = [line for line in source.splitlines() if line.startswith("QUICK_SECONDS")]
    longer = f"{line}\nQUICK_SECONDS *= {TIMES}\nRECALL_SECONDS *= {TIMES}"
    forwarding.write_text(source.replace(line, longer))
    source, count = re.subn(r"const (RECALL|CAPTURE)_MS = ", rf"\g<0>{TIMES} * ", link.read_text())
    assert count == 2
    link.write_text(source)
    return shims / SHIM.name


@cache
def patient_shim():
    folder = tempfile.TemporaryDirectory()
    atexit.register(folder.cleanup)
    return copy_shims(Path(folder.name))


def starting_shim(folder):
    """A patient shim whose relay is patient too, as is the daemon that this starts."""
    venv.create(folder / ".venv", symlinks=True)  # a shim takes its Python from there
    [packages] = folder.glob(".venv/lib/*/site-packages")
    (packages / "patience.pth").write_text(
        f"import runpy, site; site.addsitedir({sysconfig.get_path('purelib')!r});"
        f" runpy.run_path({__file__!r})['stretch_deadlines']()\n"
    )
    return copy_shims(folder)


if __name__ == "__main__":
    stretch_deadlines()
    runpy.run_module("cognee_memd", run_name="__main__")
