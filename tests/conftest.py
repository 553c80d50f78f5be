import os
import signal

import pytest
from hypothesis import settings

from tests import leftovers, preloaded
from tests.harness import Home

settings.register_profile("seeded", derandomize=True, database=None, deadline=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "punctual: keeps the real deadlines (tests/patience.py)")
    # A suite that runs in the background has SIGINT ignored, and would pass that on.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if not hasattr(config, "workerinput"):  # a worker has inherited the mark
        leftovers.mark_this_run()


@pytest.hookimpl(trylast=True)  # once the fixtures and the workers have ended
def pytest_sessionfinish(session):
    preloaded.end_parent()
    if not hasattr(session.config, "workerinput") and (left := leftovers.outliving()):
        print("\nThese processes outlived the tests, and have now been ended:", *left, sep="\n")
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def cold_home(tmp_path):
    """A scratch home with no daemon yet."""
    with Home(tmp_path / "home") as home:
        yield home


@pytest.fixture
def home(cold_home):
    """A scratch home with its daemon running."""
    cold_home.start_forked()
    return cold_home


@pytest.fixture(autouse=True)
def patient_unless_punctual(request, monkeypatch):
    monkeypatch.setattr(Home, "patient", not request.node.get_closest_marker("punctual"))


@pytest.fixture(autouse=True)
def no_settings_from_outside(monkeypatch):
    for name in os.environ:
        if name.startswith(("COGNEE_", "LLM_", "EMBEDDING_")):
            monkeypatch.delenv(name)
