"""Copilot CLI also runs a project's Claude Code hooks, and shortens what it tells any hook."""

import pytest

from tests.harness import DECISION, wait_for
from tests.hosts.agents import Claude, Copilot
from tests.hosts.model import Say

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("place", ["home", "home as a repository", "project with our hooks"])
def test_a_chat_that_meets_claude_codes_hooks_is_stored_once(home, launch, place):
    launch(Claude)
    copilot = launch(Copilot)
    if place == "project with our hooks":
        (copilot.project / ".claude").mkdir()
        settings = (home.path / ".claude/settings.json").read_text()
        (copilot.project / ".claude/settings.json").write_text(settings)
    else:
        if place != "home":
            home.git(home.path, "init", "-q")
        copilot.project = home.path
        copilot.configure()
    copilot.ask(DECISION, copilot.shell("make deploy"), Say("Done."))
    wait_for(lambda: home.query("SELECT 1 FROM turns WHERE closed"))

    assert home.query("SELECT host FROM sessions") == [("copilot",)]
    assert home.query("SELECT prompt FROM turns") == [(DECISION,)]
    assert home.query("SELECT input, ok FROM steps") == [("make deploy", 0)]


def test_the_error_at_the_end_of_a_long_output_is_kept(home, launch):
    copilot = launch(Copilot)
    (copilot.project / "build.sh").write_text(
        "seq 30000; echo 'FAILED test_checkout: 503 on attempt 3'; exit 1"
    )
    copilot.ask("Build it.", copilot.shell("sh build.sh"), Say("It fails."))

    [(output, ok)] = wait_for(lambda: home.query("SELECT output, ok FROM steps"))
    assert "Preview (first 500 chars)" in copilot.model.heard()
    assert output.startswith("1\n2\n3\n")
    assert output.endswith("FAILED test_checkout: 503 on attempt 3")
    assert not ok
