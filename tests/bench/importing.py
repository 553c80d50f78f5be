"""Importing real sessions, against release 0.2.0 in the same run; and an export, out and in again.

The sessions are in ../shared/recall/real, and the release is taken from git's history.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from cognee_memd import __version__
from cognee_memd.search import model
from tests.bench.measuring import row, scratch_home
from tests.bench.real_store import REAL, named_apart
from tests.bench.recall import fetch_model
from tests.harness import CHECKOUT, wait_for

RELEASE, VERSION = "a6c30a3", "0.2.0"
PROJECTS = ("monodreams", "oh-my-posh")  # nothing was profiled on these
ITS_OWN_LIBRARY = "aiosqlite"  # the others are this checkout's, so that only our code differs
COMMAND = "import sys; sys.path.insert(0, sys.argv.pop(1)); import cognee_memd.__main__"
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def unpack_release(folder):
    """Return what is missing, or nothing."""
    archive = subprocess.run(["git", "archive", RELEASE], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        return f"git's history does not hold {RELEASE}"
    subprocess.run(["tar", "-x"], input=archive.stdout, cwd=folder, check=True)
    subprocess.run([sys.executable, "-m", "compileall", "-q", "daemon"], cwd=folder, check=True)
    install = ["install", "--target", "daemon", "--constraint", "constraints.txt", ITS_OWN_LIBRARY]
    if subprocess.run([sys.executable, "-m", "pip", *install], cwd=folder, **SILENT).returncode:
        return f"pip cannot install {ITS_OWN_LIBRARY}, which {RELEASE} needs"
    return ""


def time_import(code, version, file, turns, with_model):
    """Seconds until keywords find every turn, and until every turn has its vectors."""
    with scratch_home(**with_model) as home:
        command = [sys.executable, "-c", COMMAND, code / "daemon"]
        assert version in subprocess.check_output([*command, "--version"], text=True)
        home.spawn(*command, "serve")
        wait_for(home.is_up)
        subprocess.run([*command, "search", "anything"], env=home.env, capture_output=True)
        with closing(sqlite3.connect(home.state.database)) as db:

            def all_are_indexed():
                assert importing.poll() in (None, 0)
                return db.execute("SELECT count(*) FROM indexed_turns").fetchone() == (turns,)

            began = time.monotonic()
            importing = home.spawn(*command, "import", file, cwd=home.path, **SILENT)
            wait_for(all_are_indexed, 600, every=0.02)
            searchable = time.monotonic() - began
            assert importing.wait() == 0
            embedded = time.monotonic() - began
            query = "SELECT count(*) FROM indexed_turns WHERE model = ?"
            assert db.execute(query, (model.NAME,)).fetchone() == (turns,)
        subprocess.run([*command, "stop"], env=home.env, capture_output=True, check=True)
    return searchable, embedded


def time_export(file, turns):
    with scratch_home() as home, scratch_home() as other:
        home.cli("import", file)
        other.start()
        began = time.monotonic()
        backup = home.cli("export").stdout
        exported = time.monotonic()
        assert other.json("import", "-", "--mine", input=backup)["added"] == turns
        restored = time.monotonic()
    row("export: turns a second", f"{turns} turns", turns / (exported - began), "")
    row("restoring it, by keywords: turns a second", "", turns / (restored - exported), "")


def main():
    if not REAL.is_dir():
        print(f"not measured, since {REAL} is missing")
        return
    sessions = [session for name in PROJECTS for session in named_apart(REAL / name)]
    turns = sum(len(session["turns"]) for session in sessions)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "sessions.jsonl")
        file.write_text("\n".join(map(json.dumps, sessions)))
        time_export(file, turns)
        if not (with_model := fetch_model()):
            print("import: not measured, since the model cannot be had")
            return
        if missing := unpack_release(folder):
            print(f"import: not measured, since {missing}")
            return
        then = time_import(Path(folder), VERSION, file, turns, with_model)
        now = time_import(CHECKOUT, __version__, file, turns, with_model)
    for until, before, after, target in zip(
        ("keywords", "vectors"), then, now, (3, 2), strict=True
    ):
        detail = f"{turns} turns: {after:.1f} s against {before:.1f} s"
        row(
            f"import until {until}, as fast as {RELEASE}", detail, before / after, "x", None, target
        )
