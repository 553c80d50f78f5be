import base64
import json
import os
import re
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from inspect import get_annotations

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cognee_memd.daemon.methods import method_modules
from cognee_memd.hosts import HOSTS
from tests.harness import CHECKOUT, DECISION, QUESTION, REASON, hook_params

one_daemon = settings(max_examples=300, suppress_health_check=[HealthCheck.function_scoped_fixture])
texts = st.text(st.characters(exclude_categories=()), max_size=20)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)


@contextmanager
def connected(home):
    with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
        connection.settimeout(30)
        with home.state.socket_address() as address:
            connection.connect(address)
        yield connection, replies


def exchange(home, line):
    with connected(home) as (connection, replies):
        connection.sendall(line + b"\n")
        return json.loads(replies.readline())


def request(method, **params):
    return json.dumps({"jsonrpc": "2.0", "id": 7, "method": method, "params": params}).encode()


@pytest.mark.parametrize(
    ("line", "code"),
    [
        (b"{", -32700),
        (b"[]", -32600),
        (b'{"jsonrpc": "1.0", "id": 1, "method": "status"}', -32600),
        (request("nope"), -32601),
        (request("search", query=3), -32602),
        (request("show", id="nope"), 1),
    ],
)
def test_each_fault_has_its_code(home, line, code):
    assert exchange(home, line)["error"]["code"] == code


def test_requests_can_be_split_and_joined_and_a_notification_gets_no_reply(home):
    notification = b'{"jsonrpc": "2.0", "method": "remember", "params": {"text": "a walrus"}}\n'
    stream = notification + request("search", query="walrus") + b"\r\n" + request("status") + b"\n"
    with connected(home) as (connection, replies):
        for start in range(0, len(stream), 37):
            connection.sendall(stream[start : start + 37])

        assert json.loads(replies.readline())["result"][0]["text"] == "a walrus"
        assert json.loads(replies.readline())["result"]["protocol"] == 1


@one_daemon
@given(line=st.binary(max_size=80), at=st.integers(0, 90))
def test_any_line_gets_a_reply_or_none_and_the_connection_goes_on(home, line, at):
    valid = request("search", query="walrus", limit=3)
    broken = (valid[:at] + line + valid[at:]).replace(b"\n", b" ")
    last = b'{"jsonrpc": "2.0", "id": "last", "method": "latency"}\n'
    with connected(home) as (connection, replies):
        connection.sendall(broken + b"\n" + last)
        while (reply := json.loads(replies.readline()))["id"] != "last":
            assert reply.get("error", {}).get("code") != -32603


def recorded_payloads():
    files = (CHECKOUT / "tests/hosts").rglob("*.jsonl")
    found = [
        (file.stem, json.loads(line))
        for file in sorted(files)
        if file.stem in HOSTS
        for line in file.read_text().splitlines()
    ]
    assert found
    # Cursor cannot be run here, so its payloads follow its documentation.
    cursor = {"conversation_id": "c", "cursor_version": "3", "workspace_roots": ["/nowhere"]}
    call = {"tool_name": "Shell", "tool_input": {"command": "make"}, "tool_output": '{"stdout":""}'}
    events = {"beforeSubmitPrompt": {"prompt": "Hi"}, "postToolUse": call, "sessionEnd": {}}
    return found + [
        ("cursor", cursor | fields | {"hook_event_name": name}) for name, fields in events.items()
    ]


def with_one_change(data, payload):
    if not isinstance(payload, dict) or not payload or data.draw(st.integers(0, 5)) == 0:
        return data.draw(values)
    key = data.draw(st.sampled_from(sorted(payload)))
    return payload | {key: with_one_change(data, payload[key])}


@one_daemon
@given(data=st.data())
def test_a_real_payload_with_any_one_field_changed_gets_a_valid_reply(home, data):
    host, payload = data.draw(st.sampled_from(recorded_payloads()))

    reply = exchange(home, request("hook", **hook_params(with_one_change(data, payload), host)))

    assert isinstance(json.loads(base64.b64decode(reply["result"]["stdout"]) or "{}"), dict)
    assert "Traceback" not in home.log()


@pytest.mark.punctual
def test_silent_slow_and_flooding_clients_starve_no_hook(home):
    home.chat().turn(DECISION)

    def flood(connection, data):
        with suppress(OSError):
            for _ in range(2_000):
                connection.sendall(data)

    with ExitStack() as stack:
        clients = [stack.enter_context(connected(home))[0] for _ in range(200)]
        for slow in clients[:100]:
            slow.sendall(b'{"jsonrpc": "2.0", ')
        large = home.chat().payload("PostToolUse", tool_name="Fetch", tool_response="ok " * 50_000)
        floods = [(request("status") + b"\n") * 100, b"not json\n" * 1_000, b"x" * 65_536]
        floods.append(request("hook", **hook_params(large)) + b"\n")
        threads = [
            threading.Thread(target=flood, args=pair)
            for pair in zip(clients[-4:], floods, strict=True)
        ]
        for thread in threads:
            thread.start()
        assert clients[-1].recv(1) == clients[-4].recv(1) == b"{"  # the floods are under way

        chat = home.chat()
        handed = chat.prompt(QUESTION)
        chat.bash("make flood-proof")
        stored = home.query("SELECT count(*) FROM steps WHERE input = 'make flood-proof'")

        for client in clients[-4:]:
            client.shutdown(socket.SHUT_RDWR)
        for thread in threads:
            thread.join()
    assert REASON in handed
    assert stored == [(1,)]


def test_a_silent_client_is_dropped_and_one_that_waits_for_a_long_call_is_not(cold_home):
    script = (
        "import anyio; from cognee_memd import cli; from cognee_memd.capture import recorder\n"
        "from cognee_memd.rpc import server; server.SILENCE_SECONDS = 2\n"
        "recorder.Recorder.drain = lambda self: anyio.sleep(3)\n"
        "cli.main()"
    )
    cold_home.spawn(sys.executable, "-c", script, "serve")
    cold_home.wait_until_up()
    with connected(cold_home) as (silent, nothing), connected(cold_home) as (waiting, replies):
        silent.sendall(b'{"jsonrpc": ')
        waiting.sendall(request("sync") + b"\n")

        assert "result" in json.loads(replies.readline())
        assert nothing.read() == replies.read() == b""


@pytest.mark.skipif(os.getuid() != 0, reason="only root can be another user")
def test_another_user_is_refused_even_if_the_socket_is_open_to_all(home):
    home.state.path.chmod(0o755)
    home.state.socket.chmod(0o777)
    script = (
        "import os, socket, sys; os.setuid(65534); s = socket.socket(socket.AF_UNIX)\n"
        "s.connect('memd.sock')\n"
        "try: s.sendall(sys.argv[1].encode() + b'\\n'); print(s.recv(9))\n"
        "except ConnectionError: print(b'')"
    )
    command = [sys.executable, "-c", script, request("status")]

    assert subprocess.check_output(command, cwd=home.state.path) == b"b''\n"
    assert "another user" in home.log()


def test_every_method_is_documented_with_parameters_that_it_takes():
    page = (CHECKOUT / "docs/reference.md").read_text().partition("\n## Objects")[0]
    methods = {
        name: get_annotations(run)["params"].__struct_fields__
        for module in method_modules()
        for name, run in getattr(module, "METHODS", {}).items()
        if not name.startswith("browse.")
    }

    assert [name for name in methods if not re.search(rf"`{re.escape(name)}[`(]", page)] == []
    for name, parameters in re.findall(r"`([\w.]+)\((.+?)\)`", page):
        assert set(parameters.split(", ")) <= set(methods[name]), name
