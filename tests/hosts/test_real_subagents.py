"""A subagent in each real agent that tells us of its start."""

import pytest

from tests.hosts.agents import AGENTS, OpenCode2
from tests.hosts.model import Call, Say

pytestmark = [pytest.mark.hosts, pytest.mark.usefixtures("patient_hooks")]

RULE, ASKED, TASK = "Always use uv, not pip.", "Look up the limit.", "Find the limit"


def delegation(agent):
    if agent.host == "claude-code":
        task = {"description": "look", "prompt": TASK, "subagent_type": "general-purpose"}
        return [Call("Agent", task)]
    if agent.host == "codex":
        spawn = Call("spawn_agent", {"message": TASK}, namespace="multi_agent_v1")
        return [spawn, agent.shell("until test -e done; do sleep 0.1; done")]
    return [agent.subagent(TASK)]


@pytest.mark.parametrize("kind", [*AGENTS, OpenCode2], ids=lambda kind: kind.__name__)
def test_a_subagents_first_request_holds_the_rule(kind, home, launch, model):
    agent, requests = launch(kind), []
    home.chat(cwd=agent.project).turn(RULE)

    def first(request):
        requests.append(str(request))
        return agent.shell("touch done")

    parent = [*delegation(agent), Say("Started."), Say("The limit is two.")]
    model.converse({ASKED: parent, "": [first, Say("It is two.")]})
    agent.ask(ASKED)

    assert TASK in requests[0] and ASKED not in requests[0]
    assert requests[0].count(RULE) == 1
