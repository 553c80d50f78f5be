import json
import os
import re
import shutil
import signal
import subprocess
import sys
from itertools import pairwise

import pytest

from cognee_memd.hosts.config.installation import Installation
from cognee_memd.hosts.config.plan import MARK
from cognee_memd.install import connections
from tests.harness import CHECKOUT, DECISION, QUESTION, REASON, wait_for
from tests.hosts.agents import Claude, OpenCode, OpenCode2
from tests.hosts.model import Call, Say, is_a_step, text_of
from tests.hosts.programs import program

pytestmark = pytest.mark.hosts
each_version = pytest.mark.parametrize("kind", [OpenCode, OpenCode2], ids=lambda kind: kind.program)
OTHER_REASON = "AVIF took nine seconds to encode each image"


def test_the_plugin_type_checks_against_opencodes_own_types(tmp_path):
    compiler = program("tsc")
    (tmp_path / "node_modules").symlink_to(compiler.parents[1])
    for name in ("opencode.mjs", "opencode-link.mjs"):
        shutil.copy(CHECKOUT / "shims" / name, tmp_path)
    checks = ["--noEmit", "--checkJs", "--strict", "--skipLibCheck", "--types", "node"]
    command = [compiler, *checks, "--module", "nodenext", "--target", "es2022", "opencode.mjs"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@each_version
def test_each_request_begins_as_the_last_did_so_the_cache_holds(kind, home, launch, model):
    home.chat().turn(DECISION)
    home.chat().turn(f"We chose WebP for product thumbnails because {OTHER_REASON}.")
    opencode = launch(kind)

    opencode.ask(QUESTION, opencode.shell("touch a"), Say("I see."))
    opencode.ask("Why did we choose WebP for product thumbnails?", Say("I see."), resume=True)

    steps = [request["messages"] for request in model.requests if is_a_step(request)]
    for earlier, later in pairwise(steps):
        assert later[: len(earlier)] == earlier
    first, second = [str(message) for message in steps[-1] if message["role"] == "user"]
    assert 'kind="brief"' in first
    assert REASON in first
    assert OTHER_REASON in second
    titles = [text_of(request) for request in model.requests if not is_a_step(request)]
    assert titles
    assert not any("cognee-memory" in title for title in titles)


def test_a_reason_goes_from_claude_code_to_opencode_2_and_back(home, launch, model):
    claude, opencode = launch(Claude), launch(OpenCode2)
    claude.ask(DECISION, Say("Understood."))
    opencode.ask(f"We chose WebP for product thumbnails because {OTHER_REASON}.", Say("Noted."))

    opencode.ask(QUESTION, Say("I see."))
    assert REASON in recalled(model)
    claude.ask("Why did we choose WebP for product thumbnails?", Say("I see."))
    assert OTHER_REASON in recalled(model)


def recalled(model):
    return "".join(re.findall(r"(?s)<cognee-memory kind=.*?</cognee-memory>", model.heard()))


def test_opencode_2_calls_the_mcp_server_and_uninstall_leaves_nothing(home, launch, model):
    home.chat().turn(DECISION)
    opencode = launch(OpenCode2)

    def search(request):
        """OpenCode 2 does not wait for a server to connect."""
        if "cognee-memd_search" in str(request["tools"]):
            return Call("cognee-memd_search", {"query": "checkout retries"})
        model.script.insert(0, search)
        return opencode.shell("sleep 0.5")

    opencode.ask("Go on.", search, Say("Found."))
    assert REASON in str(model.requests[-1]["messages"][-1])

    connections.plan_uninstall(Installation(home.env), ["opencode"]).apply()
    opencode.ask(QUESTION, Say("I cannot tell."))
    assert "cognee" not in str(model.requests[-1])


def test_a_shared_server_keeps_projects_apart_and_its_death_syncs_each_once(home, launch, model):
    opencode = launch(OpenCode2)
    with opencode.start("serve", "--service", "--port", "0") as server:
        try:
            wait_for(lambda: list(home.path.glob(".local/state/opencode/service*.json")))
            for name in ("shop", "blog", "shop"):
                opencode.project = home.project(name)
                model.script = [opencode.shell(f"touch {name}"), Say(f"Made {name}.")]
                opencode.run("run", f"Make {name}.")
            wait_for(lambda: len(home.query("SELECT 1 FROM turns WHERE closed")) == 3)
            assert home.status()["syncs"]["final"] == 0
        finally:
            os.killpg(server.pid, signal.SIGKILL)

    wait_for(lambda: home.status()["syncs"]["final"] == 3)
    stored = """
        SELECT project_name, prompt, input, answer FROM sessions s
        JOIN turns t ON t.session = s.seq JOIN steps ON steps.turn = t.seq ORDER BY t.seq"""
    assert home.query(stored) == [
        (name, f"Make {name}.", f"touch {name}", f"Made {name}.")
        for name in ("shop", "blog", "shop")
    ]
    assert home.query("SELECT count(*) FROM syncs WHERE trigger = 'final'") == [(3,)]


def test_the_loader_of_the_first_release_still_works_and_doctor_asks_for_setup(home, launch, model):
    home.chat().turn(DECISION)
    opencode = launch(OpenCode)
    plugin = json.dumps(str(CHECKOUT / "shims/opencode.mjs"))
    options = json.dumps({"python": sys.executable, "variables": {}})
    (home.path / ".config/opencode/plugins/cognee-memd.js").write_text(f"""\
// {MARK}
const plugin = {plugin}
const options = {options}

export const CogneeMemd = (input) =>
  import(plugin).then(({{ CogneeMemd }}) => CogneeMemd(input, options)).catch(() => ({{}}))
""")

    opencode.ask(QUESTION, Say("I see."))

    assert REASON in recalled(model)
    wait_for(lambda: home.query("SELECT 1 FROM turns WHERE answer = 'I see.'"))
    # OpenCode 2 refuses that loader.
    assert "cognee-memd.js" in home.cli("doctor", "--json", check=False).stdout


@each_version
@pytest.mark.punctual
def test_a_hung_daemon_loses_nothing_nor_do_subagents_and_failed_edits(kind, home, launch):
    opencode = launch(kind)
    (opencode.project / "checkout.py").write_text("RETRIES = 3\n")
    task = opencode.subagent("Find the limit")
    subagent = [opencode.shell("touch a"), Say("It is two.")]
    script = [task, *subagent, opencode.edit("checkout.py", "absent", "2")]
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
    assert steps == [(subagent[0].tool, 1), (task.tool, 1), ("edit", 0)]


def test_a_state_folder_too_deep_for_a_socket_address(cold_home, launch):
    cold_home.env["COGNEE_MEMD_HOME"] = str(cold_home.path / ("deep" * 30))
    cold_home.start()
    opencode = launch(OpenCode)
    del opencode.env["COGNEE_MEMD_HOME"]  # setup has passed it on

    opencode.ask("Hello there.", Say("Hello."))

    turns = [("Hello there.", "Hello.")]
    wait_for(lambda: cold_home.query("SELECT prompt, answer FROM turns") == turns)
