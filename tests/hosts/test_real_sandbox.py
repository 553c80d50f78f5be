"""Codex's default sandbox keeps the model's commands from the daemon, but not its MCP tools."""

import re
import shlex
import sys
import time

import pytest

from tests.harness import DECISION, QUESTION, REASON
from tests.hosts.agents import Codex
from tests.hosts.model import Call, Say, strings_in, text_of

pytestmark = pytest.mark.hosts

COMMAND = shlex.join([sys.executable, "-m", "cognee_memd"])
REFUSAL = "runs in a sandbox, which keeps it from the daemon; use the cognee-memd MCP tools"
DETAIL = "Payments confirmed it in ticket PAY-7731."


def outputs(request):
    return [item for item in request["input"] if item.get("type", "").endswith("_output")]


def block(kind, request):
    return re.search(f'<cognee-memory kind="{kind}">.*?</cognee-memory>', text_of(request), re.S)[0]


def using(model, choose):
    """A step that calls the MCP tool which `choose` names, given the request.

    Codex lists no MCP tool up front, so its model must search for one. It also begins a chat
    without waiting for a server, so the search may have to be repeated.
    """

    def step(request):
        server, name, arguments = choose(request)
        for group in (group for each in outputs(request) for group in each.get("tools", [])):
            if name in [tool["name"] for tool in group["tools"]] and "cognee" in group["name"]:
                return Call(name, arguments, namespace=group["name"])
        time.sleep(0.5)
        model.script.insert(0, step)
        return Call("tool_search", {"query": f"{server} {name}"})

    return step


def results(request):
    """What the model's calls have returned."""
    calls = (each for each in outputs(request) if each["type"] == "function_call_output")
    return ["\n".join(strings_in(each["output"])) for each in calls]


def test_the_model_reaches_a_memory_by_what_the_brief_tells_it(home, launch, model):
    codex = launch(Codex)
    home.chat().turn(DECISION, DETAIL)

    def advice(request):
        server, tools = re.search(r"use the (\S+) MCP tools (.*)", block("brief", request)).groups()
        return server, re.findall(r"`(\w+)`", tools)

    def search(request):
        server, tools = advice(request)
        return server, tools[0], {"query": QUESTION}

    def show(request):
        server, tools = advice(request)
        return server, tools[2], {"id": re.search(r'"id": "(\w+)', results(request)[0])[1]}

    printed = codex.ask("Go on.", using(model, search), using(model, show), Say("Found."))

    assert "sandbox: workspace-write" in printed
    assert DETAIL not in text_of(model.requests[0])
    found, shown = results(model.requests[-1])
    assert REASON in found
    assert DETAIL in shown


def test_the_model_reads_a_recalled_memory_by_what_its_block_tells_it(home, launch, model):
    codex = launch(Codex)
    home.chat().turn(DECISION, DETAIL)

    def show(request):
        text = block("prompt", request)
        server, name = re.search(r"The (\S+) MCP tool `(\w+)`", text).groups()
        return server, name, {"id": re.search(r"\[(\w{12})\]", text)[1]}

    codex.ask(QUESTION, using(model, show), Say("Found."))

    [shown] = results(model.requests[-1])
    assert DETAIL in shown


def test_a_command_says_that_it_is_in_a_sandbox_and_leaves_the_daemons_alone(home, launch, model):
    codex, pid = launch(Codex), home.status()["pid"]
    commands = [f"{COMMAND} {verb}" for verb in ("search retries", "status", "doctor", "stop")]
    commands.append(f"{COMMAND} serve")
    # Here a daemon could be started: the folder is writable, and nobody holds its lock.
    commands.append(f"COGNEE_MEMD_HOME=$PWD/memd {COMMAND} search retries")
    calls = [codex.shell(f"{command}; echo exit $?") for command in commands]
    for call in calls:
        call.arguments["yield_time_ms"] = 30_000

    codex.ask("Go on.", *calls, Say("Blocked."))

    said = results(model.requests[-1])
    assert len(said) == len(commands)
    assert [text for text in said if REFUSAL not in text or "exit 1" not in text] == []
    assert home.status()["pid"] == pid
    assert not (codex.project / "memd").exists()
