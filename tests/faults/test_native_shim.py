"""The native shim says to a daemon what the Python shim says, and hands over all that it knows."""

import base64
import json
import random
import re
import socket
import subprocess
import sys
import time
from contextlib import closing

import pytest

from cognee_memd.capture import spool
from shims.compile import SOURCE, compile_shim
from tests import native
from tests.harness import SHIM, wait_for

pytestmark = pytest.mark.parametrize("kind", native.KINDS[1:])


@pytest.fixture
def daemon(cold_home):
    """A socket that the test answers itself."""
    cold_home.state.create()
    with closing(socket.socket(socket.AF_UNIX)) as listener:
        with cold_home.state.socket_address() as address:
            listener.bind(address)
        listener.listen()
        yield listener
        for relay in cold_home.relays():  # or it would start a daemon once this socket has closed
            relay.kill()


def reply_of(stdout):
    return b'{"jsonrpc":"2.0","id":1,"result":{"stdout":"%b"}}\n' % base64.b64encode(stdout)


def exchange(home, daemon, command, payload, reply, after=0):
    """Return the request's parameters, and what the hook printed."""
    (home.path / "payload").write_bytes(payload)
    with (home.path / "payload").open("rb") as stdin:
        hook = home.spawn(*command, stdin=stdin, stdout=subprocess.PIPE)
    with daemon.accept()[0] as connection, connection.makefile("rb") as requests:
        params = json.loads(requests.readline())["params"]
        time.sleep(after)
        connection.sendall(reply)
    printed = hook.stdout.read()
    assert hook.wait() == 0
    return params, printed


@pytest.mark.parametrize("size", [0, 1, 2, 3, 65_536, 200_000])
def test_both_send_and_print_the_same_for_any_bytes(cold_home, daemon, kind, size):
    home, payload = cold_home, random.Random(size).randbytes(size)
    home.env |= {"COGNEE_A": 'é"\\\n=', "LLM_API_KEY": "", "CLAUDE_PID_X": "no", "OTHER": "no"}
    # With no Python to run, the native shim cannot pass by handing over.
    alone = [*native.front(kind), "/nowhere", "-IS", SHIM, "codex"]
    stdout, seen = payload[:30_000], []

    for command in (alone, home.hook_command("codex")):
        params, printed = exchange(home, daemon, command, payload, reply_of(stdout))
        assert printed == stdout
        assert abs(params.pop("time") - int(params.pop("event_id")[:-16], 16)) <= 1
        seen.append((params.pop("shim"), params))

    assert seen == [("native", seen[1][1]), ("python", seen[0][1])]


@pytest.mark.parametrize(
    "payload", [b'{"hook_event_name":"SessionStart"}', b'{"a": 1, "hook_event_name" :\n "onAsk"}']
)
def test_it_waits_longer_for_recall(cold_home, daemon, kind, payload):
    command = [*native.front(kind), "/nowhere", "-IS", SHIM, "a-fifth", "onAsk"]

    assert exchange(cold_home, daemon, command, payload, reply_of(b"{}"), after=1)[1] == b"{}"


@pytest.mark.parametrize("tail", [b"", b'"', b':"', b':""', b':"' + b"x" * 500, b'\0:"Stop"'])
def test_a_payload_that_ends_at_the_events_name_is_sent_whole(cold_home, daemon, kind, tail):
    command = cold_home.hook_command(front=native.front(kind))
    payload = b'{"hook_event_name"' + tail

    params, _ = exchange(cold_home, daemon, command, payload, reply_of(b""))

    assert base64.b64decode(params["payload"]) == payload


@pytest.mark.parametrize("reply", [b'{"error":{"code":2}}\n', b'{"stdout":"e30\n', b"\0\n"])
def test_the_relay_gets_the_event_that_the_daemon_got(cold_home, daemon, kind, reply):
    command = cold_home.hook_command(front=native.front(kind))
    payload = json.dumps(cold_home.chat().payload("Stop", last_assistant_message="Hi")).encode()

    params, printed = exchange(cold_home, daemon, command, payload, reply)

    [file] = wait_for(lambda: spool.waiting(cold_home.state))
    record = spool.read(file)
    assert (record.id, record.time) == (params["event_id"], params["time"])
    assert (record.event.text, record.agent.pid, printed) == ("Hi", params["parent_pid"], b"")


def test_its_limits_and_lists_are_the_python_shims(kind):
    c, python = SOURCE.read_text(), SHIM.read_text()

    for name in ("RECALLS", "FORWARDED"):
        in_c = re.search(rf"{name}\[\] = {{(.*?)}}", c, re.DOTALL)[1]
        in_python = re.search(rf"{name} = \((.*?)\)", python, re.DOTALL)[1]
        assert re.findall('".*?"', in_c) == re.findall('".*?"', in_python) != []
    defined = dict(re.findall(r"#define (\w+) \(?([^)\n]*)", c))
    assert f"= {defined['QUICK_SECONDS']}, {defined['RECALL_SECONDS']}, " in python
    assert f"MAX_PAYLOAD = {defined['MAX_PAYLOAD']}\n" in python


@pytest.mark.parametrize("compiler", ["no-such-cc", f"{sys.executable} -c 'exit(1)'"])
def test_without_a_working_compiler_no_old_shim_stays(tmp_path, monkeypatch, kind, compiler):
    monkeypatch.setenv("CC", compiler)
    (tmp_path / "hook").write_text("of an older source")

    assert not compile_shim(tmp_path / "hook", native.FLAGS[kind])
    assert list(tmp_path.iterdir()) == []
