"""A rule, said in each real agent."""

import threading

import pytest

from tests.hosts.agents import AGENTS
from tests.hosts.model import Say

pytestmark = [pytest.mark.hosts, pytest.mark.usefixtures("patient_hooks")]


@pytest.mark.parametrize("kind", AGENTS, ids=lambda kind: kind.host)
def test_the_user_sees_that_a_rule_is_learned_and_the_next_chat_has_it(kind, home, launch, model):
    agent = launch(kind)
    drawn = threading.Event()
    model.script = [lambda _: drawn.wait(180) and Say("Understood.")]
    with agent.interactive() as terminal:
        terminal.enter("always uv, not pip")
        # OpenCode draws a chat's first message over a notice, so the answer must not come sooner.
        terminal.until(lambda: not model.script)
        terminal.wait_until_idle()
        drawn.set()
        terminal.see("Cognee learned a rule")
        terminal.see("Cognee Memory Connected")  # the later notice must not take its place
        terminal.see("Understood.")
    assert "Cognee learned" not in model.heard()

    agent.ask("add tenacity", Say("Added."))
    assert "always uv, not pip" in model.heard().partition('<cognee-memory kind="rules">')[2]
