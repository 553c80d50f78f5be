"""What must hold in each agent that can be run, and between them."""

import os
import re
import shutil
import signal
import time

import pytest

from cognee_memd.base import package
from cognee_memd.hosts.config import installation
from tests.harness import CHECKOUT, DECISION, QUESTION, REASON, wait_for
from tests.hosts import scenario
from tests.hosts.agents import AGENTS, Claude, Codex, Copilot, Gemini, OpenCode, OpenCode2
from tests.hosts.model import Hang, Say
from tests.hosts.programs import program

pytestmark = pytest.mark.hosts
KINDS = [*AGENTS, OpenCode2, Gemini, Copilot]
each_agent = pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.program)

# What is decided in each agent: the subject, its reason, and how it is asked about later.
DECISIONS = {
    Claude: ("two checkout retries", REASON, QUESTION),
    Codex: (
        "SQLite for the invoice cache",
        "Redis lost its entries at every deploy",
        "Why do we use SQLite for the invoice cache?",
    ),
    OpenCode: (
        "WebP for product thumbnails",
        "AVIF took nine seconds to encode each image",
        "Why did we choose WebP for product thumbnails?",
    ),
}


def final_syncs(home):
    return home.status()["syncs"]["final"]


def test_a_reason_given_in_each_agent_reaches_the_model_in_the_others(home, launch, model):
    agents = [launch(kind, wired=False) for kind in AGENTS]
    found = os.pathsep.join(str(program(kind.program).parent) for kind in AGENTS)
    home.cli("setup", "--yes", "--trust-codex-hooks", env={"PATH": found})
    for agent in agents:
        choice, reason, _ = DECISIONS[type(agent)]
        agent.ask(f"We chose {choice} because {reason}.", Say("Understood."))
    sources = dict(home.query("SELECT host, id FROM turns JOIN sessions s ON s.seq = session"))

    for asker in agents:
        for teller in agents:
            if asker is not teller or isinstance(asker, Claude):
                _, reason, question = DECISIONS[type(teller)]
                asker.ask(question, Say("I see."))
                assert reason in model.heard(), f"{teller.host} to {asker.host}"
                assert sources[teller.host] in model.heard()
    assert home.query("SELECT id FROM turns WHERE prompt || answer LIKE '%cognee-memory%'") == []


@pytest.mark.parametrize("kind", [Gemini, Copilot], ids=lambda kind: kind.program)
def test_a_reason_crosses_to_and_from_claude_code(kind, home, launch, model):
    claude, other = launch(Claude), launch(kind, wired=False)
    home.cli("setup", "--yes", "--host", kind.host)
    choice, reason, question = DECISIONS[Codex]
    claude.ask(DECISION, Say("Understood."))
    other.ask(f"We chose {choice} because {reason}.", Say("Understood."))
    sources = dict(home.query("SELECT host, id FROM turns JOIN sessions s ON s.seq = session"))

    other.ask(QUESTION, Say("I see."))
    assert REASON in model.heard()
    assert sources[claude.host] in model.heard()

    claude.ask(question, Say("I see."))
    assert reason in model.heard()
    assert sources[kind.host] in model.heard()
    assert home.query("SELECT id FROM turns WHERE prompt || answer LIKE '%cognee-memory%'") == []


@each_agent
def test_a_turn_is_captured_with_no_daemon_running_and_exit_gives_one_sync(kind, cold_home, launch):
    scenario.play(launch(kind))

    cold_home.wait_until_up()
    wait_for(lambda: final_syncs(cold_home) and not cold_home.status()["pending"])
    scenario.assert_stored(cold_home, kind.host)
    outlast_the_exit_watcher(cold_home)
    assert cold_home.query("SELECT count(*) FROM syncs WHERE trigger = 'final'") == [(2,)]


def outlast_the_exit_watcher(home):
    """Once it has seen a later exit, it has also had its chance to repeat the earlier one."""
    before, process = final_syncs(home), home.agent()
    home.chat(agent=process).turn("One more chat.")
    process.kill()
    wait_for(lambda: final_syncs(home) > before)


@each_agent
def test_sigkill_gives_one_final_sync_and_keeps_the_unfinished_turn(kind, home, launch, model):
    agent = launch(kind)
    model.script = [agent.shell(scenario.FAILING), Hang()]
    with agent.start(*agent.prompt_arguments(DECISION)) as process:
        try:
            assert model.hanging.wait(100)
            assert final_syncs(home) == 0
        finally:
            os.killpg(process.pid, signal.SIGKILL)  # Codex runs behind a wrapper
    killed = time.time()

    wait_for(lambda: final_syncs(home))
    assert home.query("SELECT queued FROM syncs")[0][0] - killed < 5
    assert home.query("SELECT prompt, closed FROM turns") == [(DECISION, 1)]
    assert home.query("SELECT input FROM steps") == [(scenario.FAILING,)]
    outlast_the_exit_watcher(home)
    assert final_syncs(home) == 2


# Gemini CLI and Copilot CLI have no hook that follows a compaction.
@pytest.mark.parametrize("kind", [*AGENTS, OpenCode2], ids=lambda kind: kind.program)
def test_a_compacted_chat_has_its_anchor(kind, home, launch, model):
    agent = launch(kind)
    agent.ask(DECISION, Say("Understood."))
    # OpenCode 2 takes no summary without one of its headings.
    model.fallback = lambda request: Say("## Objective\nA summary that leaves the reason out.")
    filling = agent.shell("touch full", tokens=kind.full_context)
    steps = [agent.shell("touch a"), agent.shell("touch b"), filling]

    agent.ask("Carry on.", *steps, Say("Carried on."), resume=True)

    blocks = re.findall(r"<cognee-memory.*?</cognee-memory>", model.heard(), re.DOTALL)
    assert "A summary that leaves the reason out." in model.heard()
    assert any(REASON in block for block in blocks)
    wait_for(lambda: final_syncs(home) == 2)
    assert home.query("SELECT prompt, answer FROM turns ORDER BY seq") == [
        (DECISION, "Understood."),
        ("Carry on.", "Carried on."),
    ]


@each_agent
def test_prompts_go_through_once_the_checkout_is_deleted(kind, home, launch, tmp_path, monkeypatch):
    checkout = tmp_path / "a checkout's copy"
    shutil.copytree(CHECKOUT / "shims", checkout / "shims")
    shutil.copytree(CHECKOUT / "systemd", checkout / "systemd")
    shutil.copytree(CHECKOUT / "launchd", checkout / "launchd")
    for module in (package, installation):
        monkeypatch.setattr(module, "assets", lambda: checkout)
    agent = launch(kind)
    agent.ask("Before.", Say("Captured."))

    shutil.rmtree(checkout)
    printed = agent.ask("After.", agent.shell("touch a"), Say("Still answering."))

    assert "Still answering." in printed
    assert not any(word in printed.lower() for word in ("failed", "error", "blocked"))
    assert home.query("SELECT prompt FROM turns") == [("Before.",)]


@each_agent
def test_the_agent_gets_the_code_graph_skills_and_mcp_server(kind, home, launch, model):
    agent, probe = launch(kind), home.chat()
    (agent.project / "checkout.py").write_text("RETRIES = 2\n")
    (agent.project / "pay.py").write_text("from checkout import RETRIES\n")
    home.cli("index", agent.project)
    probe.prompt("Go on.")
    wait_for(lambda: probe.before_read("checkout.py"))

    agent.ask("Go on.", agent.read("checkout.py"), Say("Read."))

    assert "Code graph of checkout.py" in model.heard()
    for skill in ("search", "remember", "sync", "forget", "switch-datasets"):
        assert f"cognee-{skill}" in model.heard()
    if kind is OpenCode2:  # its `mcp list` would start the shared server
        return
    if kind is Copilot:  # its `mcp list` does not say whether a server starts
        assert "cognee-memd-search" in str(model.requests[-1]["tools"])
        return
    # Codex lists its servers without starting them.
    assert re.search("cognee-memd.*(?i:connected|enabled)", agent.run("mcp", "list"))
