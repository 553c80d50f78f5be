import os
import shutil
import signal
import subprocess

import pytest

from tests.harness import CHECKOUT, DECISION, QUESTION, REASON, wait_for
from tests.hosts.agents import OpenCode
from tests.hosts.model import Call, Say
from tests.hosts.programs import program

pytestmark = pytest.mark.hosts


def test_the_plugin_type_checks_against_opencodes_own_types(tmp_path):
    compiler = program("tsc")
    (tmp_path / "node_modules").symlink_to(compiler.parents[1])
    shutil.copy(CHECKOUT / "shims/opencode.mjs", tmp_path)
    checks = ["--noEmit", "--checkJs", "--strict", "--skipLibCheck", "--types", "node"]
    command = [compiler, *checks, "--module", "nodenext", "--target", "es2022", "opencode.mjs"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_recall_is_in_the_system_context_of_each_turn_that_asks(home, launch, model):
    home.chat().turn(DECISION)
    opencode = launch(OpenCode)
    for resume in (False, True):
        opencode.ask(QUESTION, Say("I see."), resume=resume)
        [system] = [each for each in model.requests[-1]["messages"] if each["role"] == "system"]
        assert REASON in system["content"]


@pytest.mark.punctual
def test_a_hung_daemon_loses_nothing_nor_do_subagents_and_failed_edits(home, launch):
    opencode = launch(OpenCode)
    (opencode.project / "checkout.py").write_text("RETRIES = 3\n")
    task = {"description": "look", "prompt": "Find the limit", "subagent_type": "general"}
    subagent = [opencode.shell("touch a"), Say("It is two.")]
    script = [Call("task", task), *subagent, opencode.edit("checkout.py", "absent", "2")]
    daemon = home.status()["pid"]

    os.kill(daemon, signal.SIGSTOP)
    try:
        opencode.ask("Look up the limit.", *script, Say("The limit is two."))
    finally:
        os.kill(daemon, signal.SIGCONT)

    wait_for(lambda: home.status()["syncs"]["final"] and home.status()["stored"]["steps"] == 3)
    turns = [("Look up the limit.", "The limit is two.")]
    wait_for(lambda: home.query("SELECT prompt, answer FROM turns") == turns)
    steps = home.query("SELECT tool, ok FROM steps ORDER BY time")
    assert steps == [("bash", 1), ("task", 1), ("edit", 0)]


def test_a_state_folder_too_deep_for_a_socket_address(cold_home, launch):
    cold_home.env["COGNEE_MEMD_HOME"] = str(cold_home.path / ("deep" * 30))
    cold_home.start()
    opencode = launch(OpenCode)
    del opencode.env["COGNEE_MEMD_HOME"]  # setup has passed it on

    opencode.ask("Hello there.", Say("Hello."))

    turns = [("Hello there.", "Hello.")]
    wait_for(lambda: cold_home.query("SELECT prompt, answer FROM turns") == turns)
