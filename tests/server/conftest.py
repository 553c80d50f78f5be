import pytest

from tests.harness import Home
from tests.server.fake import FakeServer
from tests.server.launching import use
from tests.server.model import GraphModel
from tests.server.real import RealServer


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if "real" in item.fixturenames:  # on one worker, so that the server starts only once
            item.add_marker(pytest.mark.xdist_group("real-server"))


@pytest.fixture
def fake():
    with FakeServer() as server:
        yield server


@pytest.fixture
def connected(fake, cold_home):
    """A running home whose settings file names the fake server."""
    use(cold_home, fake.settings)
    cold_home.start_forked()
    return cold_home


@pytest.fixture
def teammate(tmp_path):
    with Home(tmp_path / "teammate") as home:
        yield home


@pytest.fixture(scope="session")
def model():
    with GraphModel() as scripted:
        yield scripted


@pytest.fixture(scope="session")
def real(tmp_path_factory, model):
    """One real server for the whole run. Each test makes its own users."""
    with RealServer(tmp_path_factory.mktemp("server"), model) as server:
        yield server
