import os
import shutil
from pathlib import Path

import pytest

from cognee_memd.hosts.config import edits
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.install import connections
from tests import patience
from tests.hosts.model import ScriptedModel
from tests.hosts.programs import program


def pytest_collection_modifyitems(items):
    for item in items:
        if item.get_closest_marker("hosts"):
            item.add_marker(pytest.mark.timeout(600))  # the first use installs the program


@pytest.fixture
def model():
    with ScriptedModel() as model:
        yield model


@pytest.fixture
def patient_hooks(monkeypatch):
    """Agents are wired with the longer deadlines, so that a busy machine costs them no reply."""
    monkeypatch.setattr(Installation, "shim", patience.patient_shim())
    real = edits.timeouts

    def timeouts(host):
        capped = ("SessionEnd", "Interrupt")  # Codex would shorten these, and then distrust them
        return {e: s if e in capped else patience.stretched(s) for e, s in real(host).items()}

    monkeypatch.setattr(edits, "timeouts", timeouts)


@pytest.fixture
def launch(cold_home, model, tmp_path):
    """Makes a real agent in the scratch home, wired as `setup` wires it."""
    (tmp_path / "tmp").mkdir()
    path = f"{Path(shutil.which('node')).parent}{os.pathsep}{os.defpath}"

    def launch(kind, wired=True):
        program(kind.program)
        env = cold_home.env | {"PATH": path, "TMPDIR": str(tmp_path / "tmp")}
        agent = kind(cold_home.path, cold_home.project(), env, model)
        if wired:
            plan = connections.plan_setup(
                Installation(cold_home.env), [kind.host], trusted=["codex"]
            )
            plan.apply()
            assert not plan.errors
        return agent

    return launch
