"""Each real agent's own todo tool, read back in its next chat's brief."""

import pytest

from tests.hosts.agents import Claude, Codex, OpenCode
from tests.hosts.model import Call, Say

pytestmark = pytest.mark.hosts

TODO = "Backfill old invoices"
STATES = {"Extract the helper": "completed", TODO: "pending"}
ITEMS = [{"content": text, "status": state, "priority": "high"} for text, state in STATES.items()]
CALLS = {
    Claude: [
        *(Call("TaskCreate", {"subject": text, "description": "All of it"}) for text in STATES),
        Call("TaskUpdate", {"taskId": "1", "status": "completed"}),
    ],
    Codex: [Call("update_plan", {"plan": [{"step": t, "status": s} for t, s in STATES.items()]})],
    OpenCode: [Call("todowrite", {"todos": ITEMS})],
}


@pytest.mark.parametrize("kind", CALLS, ids=lambda kind: kind.host)
def test_an_open_todo_reaches_the_next_chat(kind, home, launch, model):
    agent = launch(kind)
    # These two offer the tool only when the user turns it on.
    agent.env["CLAUDE_CODE_ENABLE_TODO_TOOLS"] = "1"
    if kind is Codex:
        with (agent.home / ".codex/config.toml").open("a") as config:
            config.write("\n[tools.update_plan]\nenabled = true\n")
    agent.ask("Move invoice rounding into the billing service", *CALLS[kind], Say("Listed."))
    agent.ask("Hello.", Say("Hello."))
    assert f"Open todos (1 done): “{TODO}”" in model.heard()
