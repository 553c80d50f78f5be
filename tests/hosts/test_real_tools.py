"""Every MCP tool, called by each real agent in one chat."""

import json
import re

import pytest

from tests.harness import DECISION, QUESTION, REASON
from tests.hosts.agents import Claude, Codex, Copilot, Gemini, OpenCode, OpenCode2
from tests.hosts.model import Call, Say, strings_in
from tests.hosts.test_real_sandbox import using
from tests.mcp_client import Piped

pytestmark = [pytest.mark.hosts, pytest.mark.usefixtures("patient_hooks")]

NOTE = "The walrus café opens at nine."
PREFIXES = {
    Claude: "mcp__cognee-memd__",
    Copilot: "cognee-memd-",
    Gemini: "mcp_cognee-memd_",
    OpenCode: "cognee-memd_",
    OpenCode2: "cognee-memd_",
}
ALLOWING = {
    Claude: ["--allowedTools", "mcp__cognee-memd"],
    Codex: ["-c", 'mcp_servers.cognee-memd.default_tools_approval_mode="approve"'],
}


def calls_about(id):
    """Each tool's arguments, and words that only its result holds."""
    return {
        "search": ({"query": QUESTION}, f'"hits".*{REASON}'),
        "show": ({"id": id}, f'{REASON}.*"pages"'),
        "why": ({"target": QUESTION}, f'"episodes".*{REASON}'),
        "overview": ({"of": "timeline"}, f'"timeline".*{id}'),
        "remember": ({"text": NOTE, "files": ["menu.py"]}, '"id".*"agent_sessions"'),
        "learn": ({}, '"reading".*"instructions"'),
        "mark": ({"id": id, "action": "retire"}, "nothing was changed yet"),
        "forget": ({"ids": [id]}, f'"would_forget".*{id}'),
        "datasets": ({}, '"active"'),
        "status": ({}, '"running"'),
        "sync": ({}, '"sessions"'),
    }


def step(agent, model, tool, arguments):
    if isinstance(agent, Codex):
        return using(model, lambda _: ("cognee-memd", tool, arguments))
    name = PREFIXES[type(agent)] + tool

    def call(request):
        if name in strings_in(request["tools"]) or not isinstance(agent, OpenCode2):
            return Call(name, arguments)
        model.script.insert(0, call)  # it does not wait for a server to connect
        return agent.shell("sleep 0.5")

    return call


def noting(results, tool, then):
    """The step after a call: what the conversation has gained at its end is that call's result."""

    def note(request):
        said = request.get("messages") or request.get("input") or request["contents"]
        last = next(each for each in reversed(said) if is_result(each))
        results[tool] = "\n".join(strings_in(last))
        return then(request)

    return note


def is_result(message):
    marks = ('"tool_result"', '"function_call_output"', '"functionResponse"', '"role": "tool"')
    return any(mark in json.dumps(message) for mark in marks)


@pytest.mark.parametrize("kind", [Claude, Codex, OpenCode, OpenCode2, Gemini, Copilot])
def test_the_agent_calls_every_tool(kind, home, launch, model):
    earlier = home.chat()
    earlier.turn(DECISION)
    earlier.end()
    id = home.call("search", query=QUESTION)[0]["id"]
    calls, results = calls_about(id), {}
    listed = Piped(home).open().ask("tools/list")["result"]["tools"]
    assert calls.keys() == {tool["name"] for tool in listed}
    agent = launch(kind)
    first, *rest = (step(agent, model, tool, given) for tool, (given, _) in calls.items())
    following = zip(calls, [*rest, lambda _: Say("Done.")], strict=True)
    model.script = [first, *(noting(results, tool, then) for tool, then in following)]

    agent.run(*agent.prompt_arguments(QUESTION), *ALLOWING.get(kind, []))

    for tool, (_, expected) in calls.items():
        assert re.search(expected, results[tool], re.S), (tool, results[tool])
    assert QUESTION not in results["search"]  # the chat's own prompt
    assert home.call("search", query="walrus")[0]["host"] == "agent"
    assert home.call("show", id=id)["standing"]["state"] == "stands"
    assert home.status()["syncs"]["manual"] == 1
