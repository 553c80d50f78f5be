"""What macOS does differently, simulated. `tests/install/test_service.py` has launchd."""

import builtins
import errno
import fcntl
import os
import runpy
import sys
from contextlib import closing

import psutil
import pytest

from cognee_memd.base import files
from cognee_memd.base.project import find_project
from cognee_memd.capture import agents
from cognee_memd.domain.records import Agent
from cognee_memd.store import schema


@pytest.mark.parametrize("shift", [1.0, 3600.0])
def test_a_corrected_clock_ends_no_chat(monkeypatch, shift):
    """psutil adds the clock's change since its import to each process's creation time."""
    real, moved = psutil.Process.create_time, [0.0]
    monkeypatch.setattr(psutil.Process, "create_time", lambda process: real(process) + moved[0])
    monkeypatch.setattr(sys, "platform", "darwin")
    on_a_mac = runpy.run_path(agents.__file__)
    agent = Agent(os.getpid(), on_a_mac["created_at"](psutil.Process()))

    moved[0] = shift

    assert on_a_mac["liveness_of"](agent) == "running"
    assert on_a_mac["liveness_of"](Agent(agent.pid, agent.created - 1)) == "replaced"


def test_the_database_asks_for_a_full_sync(tmp_path):
    with closing(schema.open_for_writing(tmp_path / "memd.db")) as db:
        assert db.execute("PRAGMA checkpoint_fullfsync").fetchone()[0] == 1


def test_a_config_file_gets_a_full_sync_or_is_written_without(tmp_path, monkeypatch):
    asked = []

    def refuse(_, command):
        asked.append(command)
        raise OSError(errno.ENOTSUP, "a network share")

    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", refuse)
    files.replace(tmp_path / "settings.json", b"{}")

    assert (asked, (tmp_path / "settings.json").read_bytes()) == ([51], b"{}")


def test_a_project_is_still_found_when_the_privacy_dialog_was_refused(cold_home, monkeypatch):
    root = cold_home.project()
    allowed = find_project(str(root))

    def refuse(*_):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    with monkeypatch.context() as patch:
        patch.setattr(builtins, "open", refuse)
        refused = find_project(str(root))

    assert (refused.id, refused.traits, refused.branch) == (allowed.id, allowed.traits, "")
