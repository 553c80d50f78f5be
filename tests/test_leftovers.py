"""A run of the tests fails if it leaves a process behind."""

import os
import subprocess
import sys

import psutil
import pytest

from tests import leftovers
from tests.harness import CHECKOUT, Home

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the mark")

DETACHING = """
import subprocess
from tests import leftovers

leftovers.LEAVING_SECONDS = {patience}

def test_it():
    subprocess.run(["setsid", "-f", "/bin/sleep", "{seconds}"], env={{}}, check=True)
"""


def run_that_detaches(folder, **times):
    (folder / "test_it.py").write_text(DETACHING.format(**times))
    command = [sys.executable, "-m", "pytest", "-p", "tests.conftest"]
    env = {"PATH": os.defpath, "PYTHONPATH": str(CHECKOUT), "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def test_a_process_that_stays_fails_its_own_run_and_no_other_is_touched(cold_home, tmp_path):
    bystander = cold_home.agent()

    done = run_that_detaches(tmp_path, seconds=600, patience=0)

    [line] = [line for line in done.stdout.splitlines() if "sleep 600" in line]
    assert (done.returncode, "1 passed" in done.stdout) == (1, True)
    assert int(line.split()[0]) != bystander.pid
    assert bystander.poll() is None


def test_a_process_that_is_leaving_is_waited_for(tmp_path):
    done = run_that_detaches(tmp_path, seconds=1, patience=60)

    assert done.returncode == 0, done.stdout


def test_closing_a_home_ends_what_was_detached_in_it(cold_home, tmp_path):
    bystander = cold_home.agent()
    with Home(tmp_path / "other") as other:
        detach = ["sh", "-c", "sleep 600 >/dev/null & echo $!"]
        detached = psutil.Process(int(subprocess.check_output(detach, env=other.env)))
        assert detached in leftovers.running()

    assert detached not in leftovers.running()
    assert bystander.poll() is None
