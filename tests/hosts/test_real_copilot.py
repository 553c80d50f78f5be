"""Copilot CLI also runs a project's Claude Code hooks, and in the home folder those are ours."""

import pytest

from tests.harness import DECISION, wait_for
from tests.hosts.agents import Claude, Copilot
from tests.hosts.model import Say

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("is_repository", [False, True])
def test_a_chat_in_the_home_folder_is_stored_once(home, launch, is_repository):
    if is_repository:
        home.git(home.path, "init", "-q")
    launch(Claude)
    copilot = launch(Copilot)
    copilot.project = home.path
    copilot.configure()
    copilot.ask(DECISION, copilot.shell("make deploy"), Say("Done."))
    wait_for(lambda: home.query("SELECT 1 FROM turns WHERE closed"))

    assert home.query("SELECT host FROM sessions") == [("copilot",)]
    assert home.query("SELECT prompt FROM turns") == [(DECISION,)]
    assert home.query("SELECT count(*) FROM steps") == [(1,)]
