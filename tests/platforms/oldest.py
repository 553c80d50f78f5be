"""`python -m tests.platforms.oldest FOLDER` builds the oldest environment that we allow.

It has the lowest version of each dependency, and SQLite 3.34 from conda-forge.
"""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

from cognee_memd.store.schema import OLDEST_SQLITE
from tests.harness import CHECKOUT

SQLITE = "{}.{}".format(*OLDEST_SQLITE)
PROJECT = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]


def uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--system-certs", "-q", *arguments], check=True)


def install_packages(folder):
    uv("venv", "--clear", "--no-project", "--python", sys.executable, folder)
    install = ["pip", "install", "--compile-bytecode", "--python", folder / "bin/python"]
    uv(*install, "--resolution", "lowest-direct", "--editable", CHECKOUT)
    tools = set(PROJECT["optional-dependencies"]["dev"]) - {"import-linter", "mypy", "ruff"}
    uv(*install, *tools, "pytest<9.2")  # a later one warns about the oldest anyio's plugin


def install_sqlite(folder):
    conda = folder / "sqlite"
    create = ["micromamba", "create", "-qy", "-c", "conda-forge", "-p", conda, f"sqlite={SQLITE}"]
    subprocess.run(create, check=True)
    # Tests give their daemons a clean environment, so LD_LIBRARY_PATH would not reach them.
    # Instead every Python of this environment loads the library before `sqlite3` asks for it.
    [packages] = folder.glob("lib/*/site-packages")
    library = str(conda / "lib/libsqlite3.so.0")
    # Lazily, since `sqlite3` names functions that the old library lacks and that we never call.
    load = f"import _ctypes, os, sys; _ctypes.dlopen({library!r}); sys.setdlopenflags(os.RTLD_LAZY)"
    (packages / "old-sqlite.pth").write_text(f"{load}\n")
    ask = [folder / "bin/python", "-Ic", "import sqlite3; print(sqlite3.sqlite_version)"]
    found = subprocess.check_output(ask, env={}, text=True).strip()
    if not found.startswith(f"{SQLITE}."):
        sys.exit(f"{sys.executable} keeps SQLite {found}: use a Python that links it dynamically")


if __name__ == "__main__":
    if sys.platform != "linux" or not shutil.which("micromamba"):
        sys.exit("This needs Linux, and micromamba on PATH.")
    environment = Path(sys.argv[1]).absolute()
    install_packages(environment)
    install_sqlite(environment)
