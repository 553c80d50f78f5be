"""When a daemon leaves, when it must not, and that nothing deleted comes back."""

import fcntl
import json
import os
import shutil
import socket
import subprocess
import sys
import time

import pytest

from cognee_memd.base.state import SPAWNED
from cognee_memd.capture import spool
from cognee_memd.rpc.client import connect
from tests.harness import (
    DECISION,
    MODEL_CACHE,
    QUESTION,
    REASON,
    fetch_model,
    hook_params,
    wait_for,
)
from tests.reader.endpoint import CORRECTION, Endpoint
from tests.server.fake import FakeServer, Reply
from tests.server.launching import use

BRIEFLY = {"COGNEE_DAEMON_IDLE_SECONDS": 1}
# It looks ten times as often. Its last call lasts until the file `hold` has gone.
HASTY_DAEMON = """
import os, anyio
from cognee_memd import cli
from cognee_memd.base import jobs
from cognee_memd.daemon import process
jobs.POLL_SECONDS = 0.2
shut = process.Listener._shut_the_door
async def shut_and_hold(self, accepting):
    await shut(self, accepting)
    open("shut", "w").close()
    with anyio.CancelScope(shield=True):
        while os.path.exists("hold"):
            await anyio.sleep(0.02)
    if os.path.exists("leave"):  # on a slow machine, its start's last write can make it stay
        process.Idleness.is_long = is_long
async def is_long(self):
    return True
process.Listener._shut_the_door = shut_and_hold
cli.main()
"""
# As a manager starts it: with the listening socket as descriptor 3.
HAND_OVER = """
import os, sys
os.dup2(0, 3)
os.environ.update(LISTEN_PID=str(os.getpid()), LISTEN_FDS="1")
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


def start(home, spawned=True, manager=None):
    """With no limit at first, or it could leave before the test has given it work."""
    command, options = ["-c", HASTY_DAEMON, "serve"], {}
    home.state.create()
    if manager:
        command, options = ["-c", HAND_OVER, *command], {"stdin": manager}
    elif spawned:
        options = {"env": home.env | {SPAWNED: "1"}}
    daemon = home.spawn(sys.executable, *command, **options)
    if not manager:
        home.wait_until_up()
    return daemon


def listen_as_manager(home):
    home.state.create()
    home.state.socket.unlink(missing_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    with home.state.socket_address() as address:
        listener.bind(address)
    listener.listen()
    return listener


def stays(daemon):
    """For several times its limit."""
    time.sleep(3)
    return daemon.poll() is None


def finished_chat(home, text=DECISION, **options):
    chat = home.chat(**options)
    chat.turn(text)
    chat.end()


def hook_request(home, prompt):
    params = hook_params(home.chat().payload("UserPromptSubmit", prompt=prompt))
    return json.dumps({"jsonrpc": "2.0", "id": 1, "method": "hook", "params": params}) + "\n"


@pytest.mark.parametrize("starter", ["hook", "command"])
def test_a_daemon_that_nobody_uses_exits_and_the_next_use_starts_one(cold_home, starter):
    home = cold_home
    finished_chat(home) if starter == "hook" else home.cli("remember", DECISION)
    home.wait_until_up()
    wait_for(lambda: home.call("search", query=QUESTION))
    use(home, BRIEFLY)

    wait_for(lambda: not home.state.daemon_lives())

    assert "long unused" in home.log() and "WARNING" not in home.log()
    assert REASON in home.cli("search", QUESTION).stdout


@pytest.mark.parametrize(("spawned", "limit"), [(False, 1), (True, 0)])
def test_one_run_by_serve_or_without_a_limit_stays(cold_home, spawned, limit):
    use(cold_home, {"COGNEE_DAEMON_IDLE_SECONDS": limit})
    assert stays(start(cold_home, spawned))


def test_it_stays_to_watch_a_live_agent_and_syncs_its_chat_before_it_leaves(cold_home):
    daemon, agent = start(cold_home), cold_home.agent()
    cold_home.chat(agent=agent).turn(DECISION)
    use(cold_home, BRIEFLY)
    assert stays(daemon)

    agent.kill()
    agent.wait()

    assert daemon.wait(30) == 0
    assert cold_home.json("status")["syncs"]["final"] == 1


def test_it_stays_until_a_server_that_was_down_has_everything(cold_home):
    with FakeServer() as fake:
        fake.fault = lambda request: Reply(503, "down")
        daemon = start(cold_home)
        finished_chat(cold_home, env=fake.settings)  # the key is in no file
        use(cold_home, BRIEFLY)
        assert stays(daemon)

        fake.heal()

        assert daemon.wait(100) == 0
        assert REASON in str(fake.graph())


def test_it_stays_while_the_reader_reads(cold_home):
    with Endpoint() as endpoint:
        endpoint.open.clear()
        reader = {"COGNEE_READER": endpoint.url, "COGNEE_READER_MODEL": "small"}
        daemon = start(cold_home)
        finished_chat(cold_home, CORRECTION, env=reader)
        wait_for(lambda: endpoint.requests)
        use(cold_home, BRIEFLY)
        assert stays(daemon)

        endpoint.open.set()

        assert daemon.wait(30) == 0
        assert "jenkins" in str(cold_home.query("SELECT body FROM lessons"))


@pytest.mark.model
@pytest.mark.timeout(600)
def test_it_stays_until_every_turn_is_embedded(cold_home):
    home = cold_home
    fetch_model()
    home.env["HF_HOME"] = str(MODEL_CACHE)
    use(home, {"COGNEE_EMBEDDINGS": "false"})
    start(home)
    for number in range(60):
        chat = home.chat()
        chat.send("UserPromptSubmit", prompt=f"{number}. {DECISION}")
        chat.send("Stop", last_assistant_message=f"{QUESTION} {DECISION} " * 20)
        chat.send("SessionEnd", reason="other")
    home.cli("stop")
    use(home, BRIEFLY)

    assert start(home).wait(500) == 0

    assert home.query("SELECT count(*), min(model != '') FROM indexed_turns") == [(60, 1)]


def test_it_stays_while_the_viewer_is_open_though_no_page_asks(cold_home):
    daemon = start(cold_home)
    ui = [sys.executable, "-m", "cognee_memd", "ui", "--no-open"]
    viewer = cold_home.spawn(*ui, stdout=subprocess.PIPE)
    assert b"The viewer is at" in viewer.stdout.readline()
    use(cold_home, BRIEFLY)
    assert stays(daemon)

    viewer.kill()

    assert daemon.wait(30) == 0


def test_a_silent_mcp_client_does_not_keep_it_and_is_served_afterwards(cold_home):
    daemon = start(cold_home)
    finished_chat(cold_home)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    mcp = cold_home.spawn(
        sys.executable, "-m", "cognee_memd", "mcp", cwd=cold_home.project(), **pipes
    )

    def send(method, **fields):
        print(
            json.dumps({"jsonrpc": "2.0", "method": method, **fields}), file=mcp.stdin, flush=True
        )
        return mcp.stdout.readline() if "id" in fields else ""

    client = {"capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    send("initialize", id=1, params={"protocolVersion": "2025-06-18", **client})
    send("notifications/initialized")
    search = {"name": "search", "arguments": {"query": QUESTION}}
    assert REASON in send("tools/call", id=2, params=search)
    use(cold_home, BRIEFLY)

    assert daemon.wait(30) == 0
    use(cold_home, {})
    time.sleep(2)
    assert not cold_home.state.daemon_lives()
    assert REASON in send("tools/call", id=3, params=search)


def start_leaving(home, **options):
    """A daemon that takes no more connections, and has yet to decide. And a client from before."""
    daemon = start(home, **options)
    home.wait_until_up()
    early = connect(home.state)
    early.settimeout(30)
    (home.state.path / "hold").touch()
    use(home, BRIEFLY)
    wait_for((home.state.path / "shut").exists)
    return daemon, early


def test_a_request_in_its_last_moment_is_answered_and_it_stays(cold_home):
    home = cold_home
    daemon, early = start_leaving(home)
    with early, early.makefile("rb") as replies:
        early.sendall(hook_request(home, DECISION).encode())
        assert "result" in json.loads(replies.readline())
    (home.state.path / "hold").unlink()

    assert home.wait_until_up() == daemon.pid


def test_a_hook_and_a_command_that_come_as_it_leaves_lose_nothing(cold_home):
    home = cold_home
    _, early = start_leaving(home)
    early.close()
    remember = home.spawn(sys.executable, "-m", "cognee_memd", "remember", "Ship on Fridays.")
    chat = home.chat()
    chat.prompt(DECISION)
    (home.state.path / "hold").unlink()
    chat.answer("Done.")

    assert remember.wait(60) == 0
    wait_for(lambda: home.is_up() and home.call("search", query=QUESTION))
    assert "Fridays" in str(home.call("search", query="Fridays"))


def test_under_a_manager_it_leaves_the_socket_and_its_queue_to_the_next(cold_home):
    home = cold_home
    with listen_as_manager(home) as manager:
        daemon, early = start_leaving(home, manager=manager)
        early.close()
        with connect(home.state) as late, late.makefile("rb") as replies:
            late.settimeout(60)
            late.sendall(hook_request(home, DECISION).encode())
            (home.state.path / "hold").rename(home.state.path / "leave")
            assert daemon.wait(30) == 0
            assert home.query("SELECT prompt FROM turns") == []
            (home.state.path / "leave").unlink()

            start(home, manager=manager)

            assert "result" in json.loads(replies.readline())


def test_a_daemon_that_outlived_a_logout_makes_way_for_the_managers_new_socket(cold_home):
    home = cold_home
    home.chat(agent=home.agent()).turn(DECISION)
    old = home.wait_until_up()

    with listen_as_manager(home) as manager:
        made = home.state.socket.stat().st_ino
        new = start(home, manager=manager)

        assert home.status()["pid"] == new.pid != old
        assert home.state.socket.stat().st_ino == made
        wait_for(lambda: home.call("search", query=QUESTION))


def test_a_dead_socket_in_its_place_is_bound_again(cold_home):
    daemon = start(cold_home)
    with cold_home.state.socket_address() as address, socket.socket(socket.AF_UNIX) as dead:
        dead.bind(f"{address}2")
        os.replace(f"{address}2", address)

    assert cold_home.wait_until_up() == daemon.pid


def test_a_managers_socket_that_has_lost_its_path_is_not_served_in_vain(cold_home):
    with listen_as_manager(cold_home) as manager:
        listen_as_manager(cold_home).close()  # as `serve` in a terminal leaves it
        daemon = start(cold_home, manager=manager)

        assert cold_home.wait_until_up() == daemon.pid


def assert_stays_deleted(home, folder):
    assert not folder.exists()
    assert not spool.overflow_of(home.state).exists()


@pytest.mark.parametrize("state", ["", "deep/in/the/home"])
def test_a_relay_that_comes_after_its_home_has_gone_makes_nothing(cold_home, state):
    home = cold_home
    request = hook_request(home, DECISION)
    home.env["COGNEE_MEMD_HOME"] = state
    shutil.rmtree(home.path)

    relay = [sys.executable, "-m", "cognee_memd.capture.relay"]
    subprocess.run(relay, env=home.env, input=request, text=True, check=True, capture_output=True)

    assert_stays_deleted(home, home.path)


def test_a_state_folder_elsewhere_needs_no_home(cold_home, tmp_path):
    home = cold_home
    payload = home.chat(cwd=tmp_path).payload("Stop", last_assistant_message=DECISION)
    home.env["COGNEE_MEMD_HOME"] = str(tmp_path / "state")
    home.path.rmdir()

    home.hook(payload)

    wait_for(lambda: home.is_up() and home.status()["stored"]["turns"])
    home.path.mkdir(exist_ok=True)


@pytest.mark.parametrize("what", ["home", "state"])
def test_a_relay_under_way_brings_back_nothing_that_is_deleted(cold_home, what):
    home = cold_home
    folder = home.path if what == "home" else home.state.path
    home.state.create()
    with (home.state.path / "relay.lock").open("ab") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # which holds the relay up, before it has spooled
        home.chat().bash("make")
        wait_for(lambda: any(relay.cwd() == str(home.state.path) for relay in home.relays()))
        shutil.rmtree(folder)

    wait_for(lambda: not home.relays())

    assert_stays_deleted(home, folder)


def test_a_daemon_that_was_started_just_before_the_deletion_makes_nothing(cold_home):
    home = cold_home
    serve = [sys.executable, "-m", "cognee_memd", "serve"]

    done = subprocess.run(serve, env=home.env | {SPAWNED: "1"}, capture_output=True, timeout=60)

    assert done.returncode == 1
    assert_stays_deleted(home, home.state.path.parent)


def test_a_running_daemon_leaves_with_its_home(cold_home):
    home = cold_home
    daemon = start(home)
    finished_chat(home)
    home.path.rename(home.path.with_name("trash"))

    daemon.wait(30)

    assert_stays_deleted(home, home.path)


def test_it_stays_while_a_silent_chat_has_something_to_keep_hidden(cold_home):
    daemon = start(cold_home)
    chat = cold_home.chat(env={"COGNEE_SESSION_IDLE_SECONDS": "1", "CLAUDE_PID": "1"})
    chat.turn("The code of the vault is <private>mauve7741</private>.")
    wait_for(lambda: cold_home.json("status")["syncs"]["final"])
    use(cold_home, BRIEFLY)
    stayed = stays(daemon)

    chat.turn("What was the code?", "It was mauve7741.")
    wait_for(lambda: cold_home.query("SELECT 1 FROM turns WHERE answer LIKE 'It was%'"))
    assert cold_home.files_holding("mauve7741") == []
    assert stayed

    chat.end()
    assert daemon.wait(30) == 0
