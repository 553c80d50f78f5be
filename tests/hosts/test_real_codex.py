import json

import pytest

from cognee_memd.hosts.codex.config import trust_hash
from tests.hosts.agents import Codex
from tests.hosts.model import Call, Say

pytestmark = pytest.mark.hosts


def untrusted(home):
    problems = home.json("doctor", check=False)["problems"]
    return "hooks-untrusted" in [problem["code"] for problem in problems]


def test_hooks_run_only_once_the_user_has_agreed_to_trust_them(home, launch):
    codex = launch(Codex, wired=False)

    home.cli("setup", "--yes", "--host", "codex")
    codex.ask("Unseen.", Say("Yes."))
    assert untrusted(home)

    asked = home.cli("setup", "--host", "codex", input="y\n").stdout
    printed = codex.ask("Seen.", codex.shell("touch a"), Say("Yes."))
    assert "Trust them?" in asked
    assert not untrusted(home)
    assert home.query("SELECT prompt FROM turns") == [("Seen.",)]
    assert "Failed" not in printed  # as Codex marks a hook whose output it refuses


def test_another_tools_hook_stays_trusted_when_ours_leave_from_before_it(home, launch):
    codex = launch(Codex)
    hooks_file, config = home.path / ".codex/hooks.json", home.path / ".codex/config.toml"
    hook = {"type": "command", "command": "touch theirs-ran", "timeout": 9}
    hooks = json.loads(hooks_file.read_text())
    hooks["hooks"]["Stop"].append({"hooks": [hook]})
    hooks_file.write_text(json.dumps(hooks))
    trust = (
        f'[hooks.state."{hooks_file}:stop:1:0"]\ntrusted_hash = "{trust_hash("Stop", {}, hook)}"'
    )
    config.write_text(f"{config.read_text()}\n{trust}\n")

    home.cli("uninstall", "--yes", "--host", "codex")
    codex.ask("Hello.", Say("Yes."))

    assert (codex.project / "theirs-ran").exists()
    assert home.query("SELECT prompt FROM turns") == []


def test_a_subagents_calls_join_the_turn_that_started_it(home, launch, model):
    codex = launch(Codex)
    spawn = Call("spawn_agent", {"message": "Find the limit"}, namespace="multi_agent_v1")
    wait = codex.shell("until test -e done; do sleep 0.1; done")
    parent = [spawn, wait, Say("The limit is two.")]
    subagent = [codex.shell("touch a"), codex.shell("touch done"), Say("It is two.")]
    model.converse({"Look up the limit.": parent, "": subagent})

    codex.ask("Look up the limit.")

    assert home.query("SELECT prompt FROM turns") == [("Look up the limit.",)]
    assert ("touch a",) in home.query("SELECT input FROM steps")
