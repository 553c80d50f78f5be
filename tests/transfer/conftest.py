import pytest

from tests.harness import Home


@pytest.fixture
def mate(tmp_path):
    """A second home with its daemon running, to import into."""
    with Home(tmp_path / "mate") as home:
        home.start_forked()
        yield home
