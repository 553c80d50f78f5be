import pytest

from tests.harness import DECISION, Home
from tests.viewer import scenes


@pytest.fixture(scope="session")
def lived_in(tmp_path_factory):
    """A home with a week of work in it, for tests that change nothing."""
    with Home(tmp_path_factory.mktemp("lived-in")) as home:
        home.patient = True  # it is made before any test says so
        home.start()
        scenes.week(home)
        yield home


@pytest.fixture
def decided(home):
    """The id of a decision in `home`."""
    chat = home.chat("decided")
    chat.turn(DECISION, "The limit is set.")
    chat.end()
    return scenes.ids(home, "decided")[0]
