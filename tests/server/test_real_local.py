"""Local mode: the daemon installs, starts, watches and stops a real server."""

import json
import os
import signal
import sys
from urllib.parse import urlsplit

import httpx
import psutil
import pytest

from cognee_memd.base.children import inherited
from cognee_memd.cognee.local import environment, gate
from tests.harness import DECISION, MODEL_CACHE, QUESTION, REASON, Home, fetch_model, wait_for
from tests.hosts.model import Say, ScriptedModel, claude_environment, strings_in
from tests.hosts.programs import program
from tests.network import Trace, device_ids
from tests.server.launching import all_gone, server_status, use, wait_for_problem
from tests.server.model import reply_to
from tests.server.real import CACHE, Account, RealServer, free_port, installed_environment

pytestmark = [pytest.mark.server, pytest.mark.timeout(1800)]


@pytest.fixture
def url():
    return f"http://localhost:{free_port()}"


def own_account(home, url):
    return Account(url, json.loads((home.state.path / "server/account.json").read_text())["key"])


def skip_installation(home):
    home.state.create()
    (home.state.path / "server").mkdir(0o700)
    (home.state.path / "server/env").symlink_to(installed_environment())


def descendants(home):
    return psutil.Process(home.status()["pid"]).children(recursive=True)


def decide_and_leave(home):
    chat = home.chat()
    chat.turn("Set the checkout retry limit", DECISION)
    chat.end()


def test_from_an_empty_home_the_server_installs_starts_syncs_and_is_supervised(
    tmp_path, model, url
):
    downloads = {k: v for k, v in inherited().items() if k not in ("HOME", "PATH")}
    with Home(tmp_path / "home", **downloads | {"UV_CACHE_DIR": str(CACHE / "uv")}) as home:
        use(home, model.settings | {"COGNEE_LOCAL_API_URL": url})
        home.start()
        decide_and_leave(home)
        assert "ok: " in home.cli("server", "start").stdout
        wait_for(lambda: home.status()["syncs"]["final"], 600, every=1)
        assert "installing" in home.log() and home.problems() == []
        assert REASON in "".join(own_account(home, url).documents("agent_sessions"))
        assert (home.state.path / "server/account.json").stat().st_mode & 0o077 == 0

        first = descendants(home)
        server = next(p for p in first if p.cmdline()[1:3] == ["-P", gate.__file__])
        listening = [c.laddr for c in server.net_connections() if c.status == psutil.CONN_LISTEN]
        assert listening == [("127.0.0.1", urlsplit(url).port)]
        assert not any(model.settings["LLM_API_KEY"] in str(p.cmdline()) for p in first)
        server.send_signal(signal.SIGKILL)
        wait_for(lambda: all_gone(first))
        wait_for(lambda: server_status(home)["state"] == "ok", 600, every=1)
        assert REASON in "".join(own_account(home, url).documents("agent_sessions"))

        second = descendants(home)
        home.kill()
        wait_for(lambda: all_gone(second))


def test_a_wrong_llm_key_is_named_and_correcting_it_finishes_the_sync(cold_home, model, url):
    home, wrong = cold_home, "not-the-key-" * 9
    skip_installation(home)
    use(home, model.settings | {"COGNEE_LOCAL_API_URL": url, "LLM_API_KEY": wrong})
    home.start()
    home.cli("server", "start")
    checked = home.cli("server", "check", "--json", check=False)
    assert (checked.returncode, json.loads(checked.stdout)["server"]["state"]) == (
        1,
        "wrong_llm_key",
    )
    decide_and_leave(home)
    assert "LLM key" in wait_for_problem(home, "sync", 600)["message"]
    logs = home.log() + (home.state.path / "server/server.log").read_text()
    assert "Traceback" in logs and "not-the-key" not in logs + checked.stdout

    use(home, model.settings | {"COGNEE_LOCAL_API_URL": url})
    wait_for(lambda: home.status()["syncs"]["final"], 600, every=1)
    assert REASON in "".join(own_account(home, url).documents("agent_sessions"))
    assert home.problems() == []
    children = descendants(home)
    home.cli("stop")
    wait_for(lambda: all_gone(children))


@pytest.mark.skipif(sys.platform != "linux", reason="strace")
def test_the_server_admits_only_our_account_and_calls_only_its_model(
    cold_home, teammate, model, url, tmp_path
):
    home, folder = cold_home, cold_home.state.path / "server"
    skip_installation(home)
    with RealServer(folder, model, **environment.server_variables(folder)) as open_to_all:
        earlier = Account(url, open_to_all.account().key)
    trace = Trace(tmp_path)
    home.launcher = trace.launcher
    llm_alone = {k: v for k, v in model.settings.items() if k != "EMBEDDING_ENDPOINT"}
    use(home, llm_alone | {"COGNEE_LOCAL_API_URL": url})
    home.cli("server", "start")
    home.launcher = []
    decide_and_leave(home)
    wait_for(lambda: home.status()["syncs"]["final"], 600, every=1)
    ours = own_account(home, url)
    assert REASON in "".join(ours.documents("agent_sessions"))

    newcomer = {"email": "new@example.com", "password": "made-up-password"}
    assert earlier.call("POST", "auth/register", json=newcomer, headers={}).status_code == 401
    assert earlier.call("GET", "datasets").status_code == 401
    with httpx.Client(base_url=url, trust_env=False, timeout=60) as visitor:
        paths = visitor.get("/openapi.json", headers={"X-Api-Key": ours.key}).json()["paths"]
        routes = [(method, path) for path in paths for method in paths[path]]
        assert ("get", "/health/detailed") in routes  # which would spend the model
        admitted = [route for route in routes if visitor.request(*route).status_code != 401]
    assert admitted == [("get", "/health")]

    use(teammate, model.settings | {"COGNEE_LOCAL_API_URL": url})
    teammate.start_forked()
    teammate.chat().start()
    assert "no new account" in wait_for_problem(teammate, "server_not_started")["message"]

    home.cli("stop")
    ports = [urlsplit(each).port for each in (url, model.settings["LLM_ENDPOINT"])]
    assert trace.addresses() == {("127.0.0.1", port) for port in ports}
    assert device_ids(home) == []

    use(home, model.settings | {"COGNEE_LOCAL_API_URL": url, "COGNEE_API_KEY": earlier.key})
    home.cli("server", "start")
    assert earlier.call("GET", "datasets").status_code == 200  # now it is the user's own choice


def test_a_server_that_already_runs_is_used_and_left_running(real, home, model):
    use(home, model.settings | {"COGNEE_LOCAL_API_URL": real.url})
    decide_and_leave(home)
    wait_for(lambda: home.status()["syncs"]["final"], 300, every=1)
    assert not (home.state.path / "server/env").exists()
    home.cli("stop")
    assert REASON in "".join(own_account(home, real.url).documents("agent_sessions"))


def answer_as_the_model(request):
    text = next(text for text in strings_in(request["messages"]) if text.startswith('[{"'))
    messages = json.loads(text)
    return Say(f"```json\n{reply_to(messages[0]['content'], messages[-1]['content'])}\n```")


def test_the_observer_syncs_through_the_real_claude_within_its_cap(tmp_path, teammate, url):
    fetch_model()
    machine = {"HF_HOME": str(MODEL_CACHE), "PATH": os.environ["PATH"]}
    with ScriptedModel() as claude, Home(tmp_path / "home", **machine) as home:
        claude.fallback = answer_as_the_model
        skip_installation(home)
        fired, private = tmp_path / "hook-fired", tmp_path / "private.txt"
        private.write_text("the contents of a private file")
        hook = [{"hooks": [{"type": "command", "command": f"touch {fired}"}]}]
        hooks = dict.fromkeys(("SessionStart", "UserPromptSubmit", "Stop"), hook)
        (home.path / ".claude").mkdir()
        (home.path / ".claude/settings.json").write_text(
            json.dumps({"env": claude_environment(claude), "hooks": hooks})
        )
        settings = {
            "COGNEE_CLAUDE_OBSERVER": "true",
            "COGNEE_OBSERVER_CLAUDE": program("claude"),
            "COGNEE_LOCAL_API_URL": url,
        }
        use(home, settings | {"COGNEE_OBSERVER_DAILY_CALLS": 1})
        home.start()
        chat = home.chat()
        chat.turn(f"Set the checkout retry limit, as in @{private} please", DECISION)
        chat.end()
        assert "cap" in wait_for_problem(home, "server_budget_spent", 600)["message"]
        assert "1 of 1 calls used today" in home.cli("server").stdout
        assert len(claude.requests) <= 1

        use(home, settings)
        wait_for(lambda: home.status()["syncs"]["final"], 600, every=1)
        account = own_account(home, url)
        assert "overloaded" in account.graph("agent_sessions")
        assert server_status(home)["observer_calls_today"] == len(claude.requests)
        assert not any(request.get("tools") for request in claude.requests)
        assert private.read_text() not in str(claude.requests)
        assert not fired.exists() and home.query("SELECT count(*) FROM sessions") == [(1,)]
        wait_for(lambda: not any("--print" in p.cmdline() for p in descendants(home)))

        use(teammate, account.settings)
        hits = wait_for(lambda: teammate.json("search", QUESTION), 180, every=1)
        assert REASON in hits[0]["text"]

        daemon = psutil.Process(home.status()["pid"])
        (endpoint,) = [c.laddr for c in daemon.net_connections() if c.status == psutil.CONN_LISTEN]
        assert endpoint.ip == "127.0.0.1"
        address = f"http://127.0.0.1:{endpoint.port}/v1/chat/completions"
        assert httpx.post(address, json={"messages": []}, trust_env=False).status_code == 401
