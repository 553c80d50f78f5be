import re
import sys
from pathlib import Path

import pytest

from tests.harness import CHECKOUT, DECISION, QUESTION, REASON, wait_for
from tests.hosts.agents import Claude
from tests.hosts.model import Call, Say

pytestmark = pytest.mark.hosts

PLUGIN = "cognee-memory@cognee-memd"


def test_a_subagents_calls_and_its_late_report_join_the_turn_that_started_it(home, launch, model):
    claude = launch(Claude)
    task = {"description": "look", "prompt": "Find the limit", "subagent_type": "general-purpose"}
    parent = [Call("Agent", task), Say("Started."), Say("The limit is two.")]
    subagent = [[claude.shell("touch a"), claude.shell("touch b")], Say("It is two.")]
    model.converse({"Look up the limit.": parent, "": subagent})

    claude.ask("Look up the limit.")

    [(prompt, answer)] = home.query("SELECT prompt, answer FROM turns")
    assert (prompt, answer.split("\n\n")[0]) == ("Look up the limit.", "Started.")
    commands = home.query("SELECT input FROM steps WHERE action = 'shell' ORDER BY input")
    assert commands == [("touch a",), ("touch b",)]


def test_resume_continues_a_session_and_clear_begins_another(home, launch, model):
    claude = launch(Claude)
    claude.ask(DECISION, Say("Understood."))
    claude.ask("And then?", Say("Nothing."), resume=True)
    assert home.query("SELECT count(DISTINCT session), count(*) FROM turns") == [(1, 2)]

    claude.ask("/clear", resume=True)
    claude.ask(QUESTION, Say("I see."), resume=True)

    assert home.query("SELECT count(DISTINCT session), count(*) FROM turns") == [(2, 3)]
    assert "And then?" not in model.heard().partition("<cognee-memory")[0]
    assert REASON in model.heard()
    wait_for(lambda: not home.status()["sessions"])


def test_the_anchor_follows_a_manual_compaction(home, launch, model):
    claude = launch(Claude)
    claude.ask(DECISION, Say("Understood."))

    model.fallback = lambda request: Say("A summary that leaves the reason out.")
    printed = claude.ask("/compact", resume=True)
    claude.ask("Carry on.", Say("Carried on."), resume=True)

    assert "fail" not in printed.lower()
    assert "A summary that leaves the reason out." in model.heard()
    assert REASON in model.heard()


def test_cloud_mode_turns_auto_memory_off_until_told_otherwise(home, launch, model):
    claude = launch(Claude)
    memory_folder = f"{home.path}/.claude/projects/"  # named only in auto memory's instructions
    cloud = {"COGNEE_BASE_URL": model.url}

    def has_auto_memory(**env):
        for _ in range(2):  # Claude Code may have read its settings before the hook ran
            claude.ask("Hello.", Say("Hello."), **env)
        return memory_folder in model.heard()

    assert has_auto_memory()
    assert not has_auto_memory(**cloud)
    assert has_auto_memory(**cloud, COGNEE_DISABLE_AUTO_MEMORY="false")


def test_the_plugin_installs_from_the_marketplace_and_takes_the_place_of_setup(home, launch, model):
    claude = launch(Claude, wired=False)
    link = home.path / ".local/bin/cognee-memd"
    link.parent.mkdir(parents=True)
    link.symlink_to(Path(sys.executable).with_name("cognee-memd"))
    claude.run("plugin", "validate", str(CHECKOUT))
    claude.run("plugin", "marketplace", "add", str(CHECKOUT))
    claude.run("plugin", "install", PLUGIN)

    claude.ask(DECISION, Say("Understood."))
    claude.ask(QUESTION, Say("I see."))
    assert REASON in model.heard()
    assert re.search("cognee-memd.*Connected", claude.run("mcp", "list"))
    claude.ask("/cognee-memory:cognee-sync", Say("Synced."))
    assert "Call the `sync` tool" in model.heard()

    claude.run("plugin", "disable", PLUGIN)
    home.cli("setup", "--yes", "--host", "claude-code")
    claude.run("plugin", "enable", PLUGIN)
    assert "double-wiring" in doctors_codes(home)
    home.cli("setup", "--yes", "--host", "claude-code")
    assert "double-wiring" not in doctors_codes(home)
    claude.ask("Only once.", Say("Yes."))
    assert home.query("SELECT answer FROM turns WHERE prompt = 'Only once.'") == [("Yes.",)]


def doctors_codes(home):
    return [problem["code"] for problem in home.json("doctor", check=False)["problems"]]
