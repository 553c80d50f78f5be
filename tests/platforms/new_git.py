"""A git that knows reftables: the machine's own, or else conda-forge's in .cache/git."""

import fcntl
import re
import shutil
import subprocess
from pathlib import Path

FOLDER = (Path(__file__).resolve().parents[2] / ".cache/git").resolve()
FIRST = (2, 45)
INSTALL_SECONDS = 900


def new_git():
    version = subprocess.check_output(["git", "--version"], text=True)
    if tuple(map(int, re.findall(r"\d+", version)[:2])) >= FIRST:
        return Path(shutil.which("git"))
    FOLDER.mkdir(parents=True, exist_ok=True)
    with (FOLDER / "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (FOLDER / "env/bin/git").exists():
            wanted = "git>={}.{}".format(*FIRST)
            assert shutil.which("micromamba"), f"install {wanted}, or micromamba to fetch it"
            create = ["micromamba", "create", "--yes", "--quiet", "--channel", "conda-forge"]
            command = [*create, "--prefix", FOLDER / "env", wanted]
            subprocess.run(command, check=True, timeout=INSTALL_SECONDS)
    return FOLDER / "env/bin/git"
