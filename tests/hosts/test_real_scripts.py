"""A script's prompt, given to each real agent."""

import pytest

from tests.hosts.agents import AGENTS, OpenCode2
from tests.hosts.model import Say

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("kind", [*AGENTS, OpenCode2], ids=lambda kind: kind.program)
def test_a_scripts_orders_are_no_rules(kind, home, launch):
    agent = launch(kind)
    agent.ask("Do not use any tools. Always answer in JSON.", Say("{}"))
    assert home.query("SELECT scripted FROM turns") == [(1,)]
    assert home.call("rules", cwd=str(agent.project), all=True) == []
