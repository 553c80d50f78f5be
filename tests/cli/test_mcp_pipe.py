"""`cognee-memd mcp` is a pipe: it needs no daemon to start, and outlives any."""

import json
import sqlite3
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import anyio
import psutil
import pytest

from cognee_memd.cli.mcp_pipe import GREETINGS
from tests.cli import greetings
from tests.harness import DECISION, QUESTION, REASON, wait_for
from tests.mcp_client import Piped, outcome


def test_the_answers_on_file_are_the_librarys():
    on_file = json.loads(Path(GREETINGS).read_text())

    assert on_file == anyio.run(greetings.recorded), "run `python -m tests.cli.greetings`"


@pytest.mark.parametrize(
    ("asked", "agreed"), [("2025-06-18", "2025-06-18"), ("2999-01-01", "2025-11-25")]
)
def test_codexs_one_second_is_not_spent_on_a_daemon_or_a_library(cold_home, asked, agreed):
    listing = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    program = f"{listing}; from cognee_memd.cli import main; main()"
    pipe = Piped(cold_home, [sys.executable, "-c", program, "mcp"]).open(asked)

    assert pipe.agreed == agreed
    assert "search" in [tool["name"] for tool in pipe.ask("tools/list")["result"]["tools"]]
    assert pipe.ask("ping")["result"] == {}
    loaded = set(pipe.process.communicate()[0].decode().split())
    assert loaded & {"json", "anyio", "click", "mcp", "msgspec", "socket", "typing"} == {"json"}
    assert not cold_home.state.path.exists()


def test_the_daemon_loads_the_library_only_for_a_call(cold_home):
    log = cold_home.path / "imports"
    with log.open("w") as imports:
        command = [sys.executable, "-X", "importtime", "-m", "cognee_memd", "serve"]
        cold_home.spawn(*command, stderr=imports)
    cold_home.wait_until_up()
    pipe = Piped(cold_home).open()

    assert " mcp.server" not in log.read_text()
    assert pipe.call("status")["running"]
    assert " mcp.server" in log.read_text()


def test_it_starts_a_daemon_and_outlives_a_stop_and_a_kill(cold_home):
    pipe = Piped(cold_home).open()
    pipe.call("remember", text=DECISION)
    cold_home.cli("stop")
    assert REASON in str(pipe.call("search", query=QUESTION))
    cold_home.kill()
    pipe.call("remember", text="The walrus café opens at nine.")

    assert pipe.call("status")["stored"]["turns"] == 2
    assert not psutil.Process(pipe.process.pid).net_connections("unix")


@contextmanager
def in_flight(home, pipe, tool, **arguments):
    """The daemon is frozen, with the request waiting for it."""
    daemon = psutil.Process(home.status()["pid"])
    daemon.suspend()
    id = pipe.begin("tools/call", name=tool, arguments=arguments)
    wait_for(lambda: psutil.Process(pipe.process.pid).net_connections("unix"))
    pipe.ask("ping")  # which is not kept waiting behind it
    yield daemon, id


def test_a_read_that_a_dying_daemon_drops_is_asked_again(home):
    home.chat().turn(DECISION)
    pipe = Piped(home).open()
    with in_flight(home, pipe, "search", query=QUESTION) as (daemon, _):
        daemon.kill()

    assert REASON in str(outcome(pipe.read()))


def test_a_write_that_a_dying_daemon_drops_is_never_sent_twice(home):
    pipe = Piped(home).open()
    assert pipe.call("status")["running"]
    with closing(sqlite3.connect(home.state.database)) as db:
        db.execute("BEGIN IMMEDIATE")
        pipe.begin("tools/call", name="remember", arguments={"text": DECISION})
        assert pipe.call("status")["running"]  # so the daemon has taken the write too
        home.kill()

    assert "see whether the change was made" in outcome(pipe.read())
    assert pipe.call("status")["stored"]["turns"] == 0


def test_a_cancelled_request_gets_no_answer(home):
    pipe = Piped(home).open()
    with in_flight(home, pipe, "status") as (daemon, id):
        pipe.send(method="notifications/cancelled", params={"requestId": id})
        pipe.ask("ping")
        daemon.resume()

    assert pipe.process.communicate()[0] == b""


def test_a_daemon_that_cannot_start_is_a_tools_error(cold_home):
    (cold_home.path / "file").touch()
    pipe = Piped(cold_home, env={"COGNEE_MEMD_HOME": "file/memd"}).open()

    assert "set COGNEE_MEMD_HOME" in pipe.call("status")


def test_chats_at_once_keep_their_datasets_and_projects(home):
    places = {"red": home.project("shop"), "blue": home.project("blog")}
    pipes = {
        name: Piped(home, cwd=root, env={"COGNEE_PLUGIN_DATASET": name}).open()
        for name, root in places.items()
    }
    for number in range(5):
        for name, pipe in pipes.items():
            note = {"text": f"The walrus {number} is {name}."}
            pipe.begin("tools/call", name="remember", arguments=note)

    for name, pipe in pipes.items():
        assert [outcome(pipe.read())["dataset"] for _ in range(5)] == [name] * 5
        hits = pipe.call("search", query="walrus", limit=20, project="*")["hits"]
        assert [(hit["project"], name in hit["text"]) for hit in hits] == [
            (places[name].name, True)
        ] * 5


def test_bad_input_is_refused_and_the_pipe_goes_on(home):
    pipe = Piped(home).open()
    for line in (b"", b"\xff{", b"[1]", b"[" * 100_000, b'{"jsonrpc":"2.0","id":9,"result":{}}'):
        pipe.write(line)

    assert pipe.ask("no/such")["error"]["code"] == -32601
    assert pipe.ask(["tools/call"])["error"]["code"] == -32600
    assert "error" in pipe.ask("tools/call", name=["search"])
    assert "nonesuch" in str(pipe.ask("tools/call", name="nonesuch"))
    assert "limit" in pipe.call("search", query="checkout", limit=0)
    assert "not valid UTF-8" in pipe.call("search", query="\ud800")
    assert "50" in pipe.call("remember", text="long " * 20_000)
    assert pipe.call("status")["running"]
    assert "Traceback" not in home.log()


def test_every_tools_result_is_an_object_even_with_nothing_to_list(home):
    """Gemini CLI rejects a list."""
    pipe = Piped(home).open()
    tools = {each["name"]: each for each in pipe.ask("tools/list")["result"]["tools"]}
    lists = tools["overview"]["inputSchema"]["properties"]["of"]["enum"]
    calls = [("search", {"query": QUESTION}), ("why", {"target": QUESTION})]
    calls += [("overview", {"of": name}) for name in lists]
    calls += [(name, {}) for name, tool in tools.items() if "required" not in tool["inputSchema"]]

    for _ in ("empty", "filled"):
        assert [call for call in calls if not isinstance(pipe.call(call[0], **call[1]), dict)] == []
        home.chat().turn(DECISION)
