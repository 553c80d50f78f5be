"""What must hold for each agent on the one list, and would otherwise fail without a word."""

import ast
import json
import socket
import subprocess
import sys
import time

import pytest

from cognee_memd import hosts
from cognee_memd.hosts.config.installation import SHIM_RECALL_EVENTS, Installation, is_hook_line
from tests.harness import FORWARDING

each_host = pytest.mark.parametrize("name", hosts.HOSTS)


def shim_constant(name):
    [line] = [line for line in FORWARDING.read_text().splitlines() if line.startswith(f"{name} = ")]
    return tuple(value.decode() for value in ast.literal_eval(line.partition("= ")[2]))


@each_host
def test_setup_knows_its_own_hook_line_again(name, tmp_path):
    config = hosts.configs()[name](Installation({"HOME": str(tmp_path)}))

    assert config.host is hosts.HOSTS[name]
    assert is_hook_line(config.hook_line)
    assert not is_hook_line(config.hook_line.replace(f" {name} ", " another-tool "))
    assert bool(config.transcript_folders()) == (name in hosts.transcripts())


@each_host
def test_the_shim_forwards_the_variables_that_a_host_needs(name):
    host = hosts.HOSTS[name]

    for variable in filter(None, [host.pid_variable, host.mode_variable]):
        assert f"{variable}=".startswith(shim_constant("FORWARDED"))


@each_host
def test_a_host_waits_for_recall_at_a_start_and_a_prompt(name):
    host = hosts.HOSTS[name]

    assert {host.events[event] for event in host.recall_events} == {"start", "prompt"}


def test_the_shim_waits_longer_for_the_events_that_a_hook_line_names(cold_home):
    assert shim_constant("RECALLS") == SHIM_RECALL_EVENTS
    line = Installation(cold_home.env).hook_line("a-fifth", ["SessionStart", "onAsk"])
    cold_home.state.create()
    with socket.socket(socket.AF_UNIX) as daemon:
        with cold_home.state.socket_address() as address:
            daemon.bind(address)
        daemon.listen()
        hook = cold_home.spawn("sh", "-c", line, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        hook.stdin.write(json.dumps({"hook_event_name": "onAsk"}).encode())
        hook.stdin.close()
        hook.stdin = None
        with daemon.accept()[0] as connection:
            connection.recv(65_536)
            time.sleep(1)  # past the deadline of other events
            connection.sendall(b'{"jsonrpc":"2.0","id":1,"result":{"stdout":"e30="}}\n')

        assert hook.stdout.read() == b"{}"


@pytest.mark.parametrize("module", ["capture.fallback", "daemon.process"])
def test_the_relay_and_the_daemon_load_no_config_or_transcript_reader(module):
    script = f"import sys, cognee_memd.{module}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()

    ours = [name for name in loaded if name.startswith("cognee_memd.hosts.")]
    assert "cognee_memd.hosts.adapter" in ours
    assert [name for name in ours if ".config" in name or ".transcript" in name] == []
