"""The parts of local mode that need no real server."""

import os
import subprocess
import sys
from pathlib import Path

import anyio
import psutil
import pytest

from cognee_memd.base.children import child, output_lines
from cognee_memd.base.problems import Problems
from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.local import environment
from cognee_memd.cognee.local.managed import LocalServers
from cognee_memd.cognee.local.observer import Observer
from cognee_memd.settings import Launches
from cognee_memd.store.database import Store
from tests.harness import wait_for
from tests.server.fake import Reply
from tests.server.launching import all_gone, use, wait_for_problem

# A child that ignores SIGTERM, with a worker of its own.
STUBBORN = ["sh", "-c", "trap '' TERM; sleep 600 & echo $$ $!; wait"]
HOLDER = f"""
import anyio, pathlib
from cognee_memd.base.children import child, output_lines
async def main():
    async with child({STUBBORN}, pathlib.Path("/"), {{}}) as process:
        async for line in output_lines(process):
            print(line, flush=True)
anyio.run(main)
"""


def processes(line):
    return [psutil.Process(int(pid)) for pid in line.split()]


def test_children_end_when_their_parent_is_killed(cold_home):
    parent = cold_home.spawn(sys.executable, "-c", HOLDER, stdout=subprocess.PIPE)
    children = processes(parent.stdout.readline())
    assert len(children) == 2
    parent.kill()
    wait_for(lambda: all_gone(children))


@pytest.mark.anyio
async def test_the_workers_of_a_child_that_crashed_are_ended(tmp_path):
    async with child(
        ["sh", "-c", "sleep 600 >&- 2>&- & echo $!; exit 7"], tmp_path, {}
    ) as crashing:
        (line,) = [line async for line in output_lines(crashing)]
        workers = processes(line)
        assert await crashing.wait() == 7
    wait_for(lambda: all_gone(workers))


@pytest.mark.anyio
async def test_a_childs_hooks_are_ignored_and_it_inherits_no_launch(home, tmp_path, monkeypatch):
    monkeypatch.setenv("LLM_API_KEY", "some-launchs")
    async with child(["env"], tmp_path, {}) as process:
        variables = dict([line.split("=", 1) async for line in output_lines(process)])
    assert "LLM_API_KEY" not in variables
    chat = home.chat(env={name: variables[name] for name in variables if "COGNEE" in name})
    chat.start()
    chat.turn("Summarise this")
    chat.end()
    assert home.query("SELECT count(*) FROM sessions") == [(0,)]


@pytest.mark.anyio
async def test_a_failed_installation_says_why_and_does_not_count(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent))  # which has uv
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "empty"))
    with pytest.raises(ServerFailure, match=r"cannot install .*(network|cache)"):
        await environment.install(tmp_path / "env", print)
    assert not environment.is_installed(tmp_path / "env")


@pytest.mark.anyio
@pytest.mark.parametrize("has_an_old_one", [False, True])
async def test_without_uv_and_offline_it_says_how_to_get_one(tmp_path, monkeypatch, has_an_old_one):
    if has_an_old_one:
        (tmp_path / "bin").mkdir()
        (tmp_path / "bin/uv").write_text("#!/bin/sh\necho 'unexpected argument' >&2; exit 2\n")
        (tmp_path / "bin/uv").chmod(0o700)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("UV_OFFLINE", "1")
    with pytest.raises(ServerFailure, match="No matching distribution found for uv") as raised:
        await environment.install(tmp_path / "env", print)
    assert "put uv 0.11 or later on PATH" in raised.value.fix
    assert not (tmp_path / "uv").exists() and not environment.is_installed(tmp_path / "env")


def test_a_port_that_something_else_holds_is_left_alone(home, fake):
    fake.fault = lambda request: Reply(200, "<html>my blog</html>")
    use(home, {"LLM_API_KEY": "made-up", "COGNEE_LOCAL_API_URL": fake.url})
    home.chat().turn("next")
    assert "free port" in wait_for_problem(home, "server_not_started")["fix"]
    assert {request.route for request in fake.requests} == {"GET /health"}


def test_the_local_server_is_never_put_on_another_address(home):
    use(home, {"LLM_API_KEY": "made-up", "COGNEE_LOCAL_API_URL": "http://cognee.invalid:8000"})
    home.chat().start()
    assert "not a port on this machine" in wait_for_problem(home, "server_bad_url")["message"]


@pytest.mark.anyio
async def test_a_claude_that_fails_is_quoted_and_counts_against_the_cap(tmp_path):
    claude = tmp_path / "claude"
    claude.write_text("""#!/bin/sh\necho '{"is_error": true, "result": "Not logged in"}'\n""")
    claude.chmod(0o755)
    chosen = {"COGNEE_OBSERVER_CLAUDE": str(claude), "COGNEE_OBSERVER_DAILY_CALLS": "1"}
    chosen["EMBEDDING_MODEL"] = "own"  # so that it does not need onnxruntime
    store = Store(tmp_path / "memd.db", Problems())
    observer = Observer(store, tmp_path, lambda: Launches(tmp_path).resolve(chosen), None)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(store.run)
        replies = [
            await observer.respond("/v1/chat/completions", b'{"messages": []}') for _ in "12"
        ]
        tasks.cancel_scope.cancel()
    await store.close()
    assert "Not logged in" in str(replies[0]) and "daily cap of 1" in str(replies[1])


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("setting", "runnable", "said"),
    [
        ("", True, "[/accounts/launch]"),
        ("/accounts/work", True, "[/accounts/work]"),
        ("default", True, "[unset]"),
        ("", False, "has no embedding model"),
    ],
)
async def test_which_account_the_observer_spends(tmp_path, monkeypatch, setting, runnable, said):
    claude = tmp_path / "claude"
    claude.write_text("""#!/bin/sh\necho '{"result": "['"${CLAUDE_CONFIG_DIR-unset}"']"}'\n""")
    claude.chmod(0o755)
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", "/accounts/launch")
    monkeypatch.setattr("cognee_memd.search.model.runnable", lambda: runnable)
    chosen = {"COGNEE_OBSERVER_CLAUDE": str(claude), "COGNEE_OBSERVER_CONFIG_DIR": setting}
    store = Store(tmp_path / "memd.db", Problems())
    observer = Observer(store, tmp_path, lambda: Launches(tmp_path).resolve(chosen), None)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(store.run)
        reply = await observer.respond("/v1/chat/completions", b'{"messages": []}')
        tasks.cancel_scope.cancel()
    await store.close()
    assert said in str(reply)


def test_a_daemon_that_a_hook_starts_knows_the_account_and_the_mirror(cold_home):
    kept = {"CLAUDE_CONFIG_DIR": "/accounts/work", "HF_ENDPOINT": "https://mirror.invalid"}
    cold_home.chat(env=kept).start()
    cold_home.wait_until_up()
    assert kept.items() <= psutil.Process(cold_home.status()["pid"]).environ().items()


def test_embedded_mode_never_loads_the_http_client():
    check = "import sys, cognee_memd.daemon.process; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", check], text=True).split()
    assert "cognee_memd.cognee.remote" in loaded and not {"httpx", "h11"} & {*loaded}


@pytest.mark.anyio
@pytest.mark.parametrize("key_in_file", [True, False])
async def test_a_changed_file_wins_and_launches_that_differ_are_reported(cold_home, key_in_file):
    launches, problems, key = Launches(cold_home.path), Problems(), {"LLM_API_KEY": "made-up"}
    servers = LocalServers(cold_home.path, None, problems, None)

    def model_after(**own):
        settings = launches.resolve(key | own)
        servers.want(settings, launches.default())
        return servers.of(settings).settings.values["LLM_MODEL"]

    def file_says(model):
        use(cold_home, {"LLM_MODEL": model} | (key if key_in_file else {}))

    for model in ("offline", "paid", "offline"):
        file_says(model)
        assert (model_after(), problems.current()) == (model, [])
    assert [model_after(LLM_MODEL="own"), model_after()] == ["own", "own"]
    assert [problem.code for problem in problems.current()] == ["server_models_differ"]
    file_says("paid")
    assert (model_after(), problems.current()) == ("paid", [])
    assert model_after(LLM_MODEL="own") == "paid"
