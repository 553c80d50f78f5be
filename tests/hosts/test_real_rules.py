"""A rule, said in each real agent."""

import pytest

from tests.hosts.agents import AGENTS
from tests.hosts.model import Say

pytestmark = pytest.mark.hosts


@pytest.mark.parametrize("kind", AGENTS, ids=lambda kind: kind.host)
def test_the_user_sees_that_a_rule_is_learned_and_the_next_chat_has_it(kind, home, launch, model):
    agent = launch(kind)
    model.script = [Say("Understood.")]
    with agent.interactive() as terminal:
        terminal.enter("always uv, not pip")
        terminal.see("Cognee learned a rule")
        terminal.see("Cognee Memory Connected")  # the later notice must not take its place
        terminal.see("Understood.")
    assert "Cognee learned" not in model.heard()

    agent.ask("add tenacity", Say("Added."))
    assert "always uv, not pip" in model.heard().partition('<cognee-memory kind="rules">')[2]
