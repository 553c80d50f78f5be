"""Each real agent, with settings that also hold another machine's copy of cognee-memd."""

from pathlib import Path

import pytest

from cognee_memd.hosts.config.installation import Installation
from cognee_memd.install import connections
from tests.harness import wait_for
from tests.hosts.agents import Claude, Codex, Copilot, Gemini, OpenCode, OpenCode2
from tests.hosts.model import Say

pytestmark = pytest.mark.hosts
KINDS = [Claude, Codex, Copilot, Gemini, OpenCode, OpenCode2]


class Container(Installation):
    python = Path("/in-a-container/bin/python")
    shim = Path("/in-a-container/shims/hook.py")

    def is_elsewhere(self, python):
        return python != str(self.python)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.program)
def test_a_turn_is_stored_once_beside_the_other_copy_and_after_it_leaves(kind, home, launch):
    agent = launch(kind, wired=False)
    container = Container(home.env | {"COGNEE_MEMD_HOME": str(home.path / "its-state")})
    for installation in (container, Installation(home.env)):
        connections.plan_setup(installation, [kind.host], ["codex"], with_service=False).apply()

    agent.ask("Beside it.", Say("Yes."))
    connections.plan_uninstall(container, [kind.host]).apply()
    agent.ask("After it.", Say("Yes."))

    wait_for(lambda: len(home.query("SELECT 1 FROM turns WHERE closed")) >= 2)
    assert home.query("SELECT prompt FROM turns") == [("Beside it.",), ("After it.",)]
