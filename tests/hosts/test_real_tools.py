"""The MCP tools' results in the agent that is strictest about their shape."""

import pytest

from tests.harness import DECISION, QUESTION, REASON
from tests.hosts.agents import Gemini
from tests.hosts.model import Call, Say

pytestmark = pytest.mark.hosts


def test_gemini_reads_a_search_without_its_own_prompt(home, launch, model):
    home.chat().turn(DECISION)
    search = Call("mcp_cognee-memd_search", {"query": QUESTION})

    launch(Gemini).ask(QUESTION, search, Say("Found."))

    result = str(model.requests[-1]["contents"][-1])
    assert "hits" in result and REASON in result and QUESTION not in result
