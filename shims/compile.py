"""Compiles the native shim, where there is a compiler. Usage: python compile.py TARGET

CC and CFLAGS are followed. Without the native shim, hooks run the Python one.
"""

import os
import runpy
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

SOURCE = Path(__file__).resolve().with_name("hook.c")
PACKAGE = SOURCE.parents[1] / "daemon/cognee_memd/__init__.py"


def compile_shim(target: Path, flags: Sequence[str] = (), version: str = "") -> bool:
    """Return whether it was built. Hooks may be running, so `target` changes in one step."""
    version = version or runpy.run_path(str(PACKAGE))["__version__"]
    compiler = shlex.split(f"{os.environ.get('CC') or 'cc'} -O2 {os.environ.get('CFLAGS', '')}")
    draft = target.with_name(f"{target.name}.{os.getpid()}")
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        subprocess.run(
            [*compiler, *flags, f'-DVERSION="{version}"', "-o", draft, SOURCE], check=True
        )
    except (OSError, subprocess.CalledProcessError):
        target.unlink(missing_ok=True)  # it is of an older source
        print(f"`{compiler[0]}` is missing or failed, so hooks will use the slower Python shim.")
        return False
    draft.replace(target)
    return True


if __name__ == "__main__":
    compile_shim(Path(sys.argv[1]))
