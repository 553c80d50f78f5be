"""Whatever goes wrong, a hook exits 0 in time, and its event is stored once."""

import ast
import fcntl
import json
import os
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import chdir, closing, suppress

import psutil
import pytest

from cognee_memd.daemon.methods import hooks
from cognee_memd.hosts.config import edits
from tests.harness import DECISION, FORWARDING, QUESTION, REASON, SHIM, Home, context_of, wait_for


@pytest.fixture
def home_with(request, daemon):
    return request.getfixturevalue(daemon)


def settled(home):
    """What is stored once the daemon is up and the spool is empty."""
    home.wait_until_up()
    wait_for(lambda: home.status()["pending"] == 0)
    return home.status()["stored"]


def daemons_of(home):
    return [
        process
        for process in psutil.process_iter(["cmdline", "cwd"])
        if process.info["cwd"] == str(home.state.path) and "serve" in process.info["cmdline"]
    ]


def test_it_imports_nothing_but_c_modules(home):
    def imports(*arguments):
        command = [sys.executable, "-IS", "-X", "importtime", *arguments]
        timed = subprocess.run(command, input="{}", env=home.env, capture_output=True, text=True)
        return {line.split("|")[-1].strip() for line in timed.stderr.splitlines()}

    assert imports(SHIM, "claude-code") - imports("-c", "pass") == {
        "forwarding",
        "_socket",
        "binascii",
    }


def test_it_works_when_its_bytecode_was_cut_short(home, tmp_path):
    shim, chat = shim_of(tmp_path, "0.0.1"), home.chat()
    call = chat.payload("PostToolUse", tool_name="Bash", tool_input={"command": "make"})
    home.hook(call, shim=shim)
    [bytecode] = tmp_path.glob("__pycache__/forwarding.*.pyc")
    os.truncate(bytecode, 512)
    home.hook(call, shim=shim)

    assert settled(home)["steps"] == 2


def test_the_daemon_knows_the_shims_deadlines_and_the_hosts_wait_longer():
    [line] = [
        line for line in FORWARDING.read_text().splitlines() if line.startswith("QUICK_SECONDS")
    ]
    quick, recall, _ = ast.literal_eval(line.partition("= ")[2])

    assert (quick, {recall}) == (hooks.QUICK_SHIM_SECONDS, set(hooks.SHIM_SECONDS.values()))
    assert (quick < 1 < edits.CAPTURE_TIMEOUT_SECONDS) and recall < 3 < edits.RECALL_TIMEOUT_SECONDS


LOSES_ONE_ALARM = """
import _signal, runpy, sys
install, lost = _signal.signal, []
_signal.signal = lambda number, handler: install(
    number, lambda *_: handler() if lost else lost.append(number)
)
sys.argv.pop(0)
runpy.run_path(sys.argv[0])
"""


def test_an_alarm_that_interrupts_no_read_is_sent_again(home):
    """That happens when it comes just as the read begins."""
    command = [sys.executable, "-c", LOSES_ONE_ALARM, SHIM, "claude-code"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, env=home.env) as hook:
        assert hook.wait(60) == 0


@pytest.mark.load
def test_twenty_first_hooks_make_one_daemon(cold_home):
    chat = cold_home.chat()
    with ThreadPoolExecutor(20) as pool:
        assert set(pool.map(lambda number: chat.bash(f"make {number}"), range(20))) == {""}

    wait_for(lambda: settled(cold_home)["steps"] == 20, 90)
    assert len(daemons_of(cold_home)) == 1
    assert cold_home.log().count("started as pid") == 1


def test_a_killed_daemons_socket_and_pid_mislead_nobody(home):
    bystander = home.agent()
    home.kill()
    home.state.lock.write_text(str(bystander.pid))
    assert "not running" in home.cli("stop").stdout

    home.chat().turn(DECISION)

    wait_for(lambda: settled(home)["turns"] == 1)
    home.state.lock.write_text(str(bystander.pid))
    home.cli("stop")
    assert bystander.poll() is None


def test_a_removed_socket_comes_back(home):
    pid = home.status()["pid"]
    home.state.socket.unlink()

    home.chat().turn(DECISION)

    wait_for(lambda: settled(home)["turns"] == 1)
    assert [daemon.pid for daemon in daemons_of(home)] == [pid]


def test_a_hung_daemon_is_given_up_on_and_gets_each_event_once(home):
    chat, pid = home.chat(), home.status()["pid"]
    os.kill(pid, signal.SIGSTOP)
    try:
        chat.start()
        chat.prompt(DECISION)
        chat.before_read("a.py")
        chat.bash("make")
        chat.bash("make test", ok=False)
        chat.fire("PreCompact")
        chat.answer("Done.")
        chat.end()
        wait_for(lambda: len(list(home.state.spool.glob("*.json"))) == 6)
    finally:
        os.kill(pid, signal.SIGCONT)

    assert settled(home) == {"turns": 1, "steps": 2}
    assert home.query("SELECT answer FROM turns") == [("Done.",)]
    wait_for(lambda: home.status()["syncs"]["final"] == 1)


@pytest.mark.load
def test_a_stopped_daemon_collects_few_relays(home):
    def relays_that_have_loaded_the_redactor():
        loaded = set()
        for relay in home.relays():
            with suppress(psutil.Error):
                if any("msgspec" in mapped.path for mapped in relay.memory_maps()):
                    loaded.add(relay.pid)
        return loaded

    chat, pid, most = home.chat(), home.status()["pid"], 0
    os.kill(pid, signal.SIGSTOP)
    try:
        with ThreadPoolExecutor(8) as pool:
            hooks = [pool.submit(chat.bash, f"make {number}") for number in range(80)]
            while not all(hook.done() for hook in hooks):
                most = max(most, len(relays_that_have_loaded_the_redactor()))
                time.sleep(0.3)
        wait_for(lambda: len(list(home.state.spool.glob("*.json"))) >= 80)
        wait_for(lambda: not home.relays(), every=0.3)
    finally:
        os.kill(pid, signal.SIGCONT)

    assert 1 <= most <= 2  # one that leads, and one that led and is leaving
    assert settled(home)["steps"] == 80


def test_a_relay_that_dies_while_leading_loses_no_other_relays_event(cold_home):
    cold_home.state.create()
    with (
        (cold_home.state.path / "relay.lock").open("ab") as lock,
        socket.socket(socket.AF_UNIX) as leader,
    ):
        fcntl.flock(lock, fcntl.LOCK_EX)
        with chdir(cold_home.state.path):
            leader.bind("relay.sock")
        leader.listen()
        cold_home.chat().bash("make")
        with leader.accept()[0] as other:
            other.recv(65_536)

    wait_for(lambda: settled(cold_home)["steps"] == 1)


def test_stop_ends_a_hung_daemon(home):
    # As in thedotmack/claude-mem#3456.
    os.kill(home.status()["pid"], signal.SIGSTOP)

    assert home.cli("stop").stdout == "Stopped.\n"
    wait_for(lambda: not home.state.daemon_lives())


def test_a_daemon_that_spins_ends_itself(cold_home):
    # As in thedotmack/claude-mem#3956.
    script = (
        "from cognee_memd import cli; from cognee_memd.daemon import process, upkeep\n"
        "async def spin(self):\n"
        "    while True: pass\n"
        "process.STUCK_SECONDS, upkeep.Upkeep.run = 2, spin\n"
        "cli.main()"
    )
    spinning = cold_home.spawn(sys.executable, "-c", script, "serve", stderr=subprocess.DEVNULL)

    assert spinning.wait(60) == 1
    cold_home.chat().turn(DECISION)
    wait_for(lambda: settled(cold_home)["turns"] == 1)


@pytest.mark.parametrize("reply", [b"", b'{"jsonrpc":"2.0","id":1,"result":{"stdout":"e3', b"?\n"])
def test_a_daemon_that_dies_mid_request_loses_nothing(cold_home, reply):
    def answer_badly():
        with listener.accept()[0] as connection:
            connection.recv(65_536)
            connection.sendall(reply)
        listener.close()

    cold_home.state.create()
    listener = socket.socket(socket.AF_UNIX)
    with cold_home.state.socket_address() as address:
        listener.bind(address)
    listener.listen()
    threading.Thread(target=answer_badly).start()

    assert cold_home.chat().bash("make") == ""
    wait_for(lambda: settled(cold_home)["steps"] == 1)


@pytest.mark.load
@pytest.mark.timeout(600)
def test_with_no_daemon_to_be_had_stop_stays_silent_and_a_start_says_why(cold_home):
    # As in thedotmack/claude-mem#2891.
    cold_home.state.database.parent.mkdir(parents=True)
    cold_home.state.socket.mkdir()  # so that the daemon cannot bind
    chat = cold_home.chat()

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(chat.answer, [f"Done {number}." for number in range(300)])) == {""}
    wait_for(lambda: len(list(cold_home.state.spool.glob("*.json"))) == 300, 400, every=0.5)
    assert "not connected" in wait_for(chat.start, 90)["systemMessage"]
    assert "cannot write" in cold_home.cli("serve", check=False).stderr


@pytest.mark.parametrize("daemon", ["home", "cold_home"])
@pytest.mark.parametrize("arguments", [[], ["--help"], ["nope"], ['a"b', "c"]])
def test_bad_arguments_exit_0(home_with, arguments):
    home = home_with
    done = subprocess.run(
        [*home.hook_command()[:-1], *arguments], input=b"{}", env=home.env, capture_output=True
    )

    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize("daemon", ["home", "cold_home"])
@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        (b"", "empty"),
        (b'{"session_id": ', "malformed JSON"),
        (b"[" * 100_000, "400 levels"),
        (b"[]", "not a JSON object"),
        (b'{"hook_event_name": "Stop"}', "session_id"),
        (None, "64 MB"),
    ],
    ids=["empty", "cut", "deep", "list", "no-session", "oversized"],
)
def test_bad_input_is_refused_with_its_cause_in_the_log_and_in_status(home_with, payload, cause):
    home = home_with

    assert home.hook(b" " * (65 << 20) if payload is None else payload) == ""
    wait_for(lambda: cause in home.log())
    home.wait_until_up()
    [problem] = wait_for(lambda: home.status()["problems"])
    assert problem["message"].startswith("1 event(s) were not stored")
    assert cause in problem["message"]


def test_a_stdin_that_is_closed_or_never_closes_does_not_hang_it(home):
    # As in thedotmack/claude-mem#646.
    assert (
        subprocess.run(
            ["sh", "-c", '"$@" <&-', "sh", *home.hook_command()], env=home.env
        ).returncode
        == 0
    )
    hook = home.spawn(*home.hook_command(), stdin=subprocess.PIPE)
    hook.stdin.write(json.dumps(home.chat().payload("Stop", last_assistant_message="Hi")).encode())
    hook.stdin.flush()

    assert hook.wait(30) == 0
    wait_for(lambda: settled(home)["turns"] == 1)


def test_a_payload_that_the_deadline_cuts_in_two_is_still_stored(home):
    payload = json.dumps(home.chat().payload("Stop", last_assistant_message="Hi")).encode()
    hook = home.spawn(*home.hook_command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    hook.stdin.write(payload[:20])
    hook.stdin.flush()
    assert (hook.stdout.read(), hook.wait(30)) == (b"", 0)

    hook.stdin.write(payload[20:])
    hook.stdin.close()
    hook.stdin = None

    wait_for(lambda: settled(home)["turns"] == 1)


def large_call(chat, number, size):
    call = {"tool_name": "Bash", "tool_input": {"command": f"make {number}"}}
    response = {"stdout": "compiling\n" * (size // 11)}
    return json.dumps(chat.payload("PostToolUse", **call, tool_response=response)).encode()


@pytest.mark.parametrize(("hooks_at_once", "size"), [(1, 210_000), (8, 10_000_000)])
def test_payloads_still_arriving_at_the_deadline_are_each_stored_once(home, hooks_at_once, size):
    def write_in_pieces(number):
        payload = large_call(chat, number, size)
        reading, writing = os.pipe()
        hook = home.spawn(*home.hook_command(), stdin=reading)
        os.close(reading)
        with open(writing, "wb") as stdin:
            stdin.write(payload[:65_536])
            stdin.flush()
            assert hook.wait(30) == 0
            for start in range(65_536, len(payload), size // 4):
                stdin.write(payload[start : start + size // 4])
                stdin.flush()
                time.sleep(0.2)

    chat = home.chat()
    with ThreadPoolExecutor(hooks_at_once) as pool:
        list(pool.map(write_in_pieces, range(hooks_at_once)))

    wait_for(lambda: not home.relays(), 90, every=0.3)
    assert settled(home)["steps"] == hooks_at_once


def test_a_closed_stdout_is_no_error(home):
    hook = home.spawn(*home.hook_command(), stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    hook.stdout.close()
    hook.stdout = None
    hook.communicate(json.dumps(home.chat().payload("SessionStart")).encode())

    assert hook.returncode == 0


def test_a_deleted_working_directory_costs_nothing(cold_home):
    # As in anthropics/claude-code#29260.
    gone = cold_home.path / "worktree"
    gone.mkdir()
    payload = cold_home.chat(cwd=gone).payload("Stop", last_assistant_message="Merged.")
    command = ["sh", "-c", 'rmdir "$PWD" && exec "$@"', "sh", *cold_home.hook_command()]
    subprocess.run(
        command, input=json.dumps(payload).encode(), cwd=gone, env=cold_home.env, check=True
    )

    wait_for(lambda: settled(cold_home)["turns"] == 1)


@pytest.mark.parametrize(
    "env",
    [
        {"LC_ALL": "POSIX", "PYTHONIOENCODING": "latin-1", "PYTHONUTF8": "0"},
        {"PYTHONHOME": "/nowhere", "PYTHONPATH": "/nowhere"},
        {"XDG_RUNTIME_DIR": "", "TMPDIR": "/nowhere", "COGNEE_MEMD_HOME": ""},
        {"XDG_RUNTIME_DIR": "/nowhere", "COGNEE_MEMD_HOME": "~/.cognee/memd"},
    ],
)
def test_the_launchs_locale_and_variables_change_nothing(cold_home, env):
    # As in cdeust/Cortex#96, mindfold-ai/Trellis#483 and mycelium-hq/ai-brain-starter#446.
    chat = cold_home.chat(env=env)
    payload = chat.payload("UserPromptSubmit", prompt=f"{DECISION} 网关 ⟦é⟧")
    cold_home.hook(b"\xef\xbb\xbf" + json.dumps(payload, ensure_ascii=False).encode(), env=env)
    chat.answer("Done.")
    wait_for(lambda: settled(cold_home) and cold_home.call("search", query="checkout"))

    assert "网关 ⟦é⟧" in cold_home.call("search", query="checkout")[0]["text"]
    assert REASON in cold_home.chat(env=env).prompt(QUESTION)


def test_hooks_with_any_runtime_folder_reach_one_daemon_and_leave_nothing_behind(cold_home):
    chat, runtime = cold_home.chat(), cold_home.project("runtime")
    before = sorted([*chat.cwd.rglob("*"), *runtime.rglob("*")])
    for env in ({"XDG_RUNTIME_DIR": str(runtime)}, {}, {"XDG_RUNTIME_DIR": ""}):
        payload = json.dumps(chat.payload("PostToolUse", tool_name="Edit")).encode()
        subprocess.run(
            cold_home.hook_command(),
            input=payload,
            env=cold_home.env | env,
            cwd=chat.cwd,
            check=True,
        )

    wait_for(lambda: settled(cold_home)["steps"] == 3)
    assert len(daemons_of(cold_home)) == cold_home.log().count("started as pid") == 1
    assert sorted([*chat.cwd.rglob("*"), *runtime.rglob("*")]) == before


def test_a_state_folder_with_spaces_that_is_too_long_for_a_socket(tmp_path):
    # As in anthropics/claude-code#39478.
    with Home(tmp_path / "my home", COGNEE_MEMD_HOME=str(tmp_path / ("long name " * 15))) as home:
        home.chat().turn(DECISION)
        wait_for(lambda: settled(home) and home.json("search", "checkout"))

        assert REASON in home.chat().prompt(QUESTION)


def test_two_homes_share_nothing_and_keep_their_files_private(tmp_path):
    umask = os.umask(0)
    try:
        with Home(tmp_path / "a") as first, Home(tmp_path / "b") as second:
            first.chat().turn(DECISION)
            wait_for(lambda: settled(first)["turns"] == 1)
            second.cli("remember", "The walrus is on port 9000.")

            assert second.json("search", "checkout") == first.json("search", "walrus") == []
            for path in [first.state.path, *first.state.path.rglob("*")]:
                assert path.stat().st_mode & 0o777 == (0o700 if path.is_dir() else 0o600), path
    finally:
        os.umask(umask)


def test_it_runs_on_python_3_9(home):
    found = subprocess.run(
        [f"{sys.prefix}/bin/uv", "python", "find", "3.9"], capture_output=True, text=True
    )
    if found.returncode:
        pytest.skip("no Python 3.9 here")
    home.chat().turn(DECISION)
    payload = json.dumps(home.chat().payload("UserPromptSubmit", prompt=QUESTION))

    stdout = subprocess.check_output(
        [found.stdout.strip(), "-IS", SHIM, "claude-code"],
        input=payload,
        env=home.env,
        text=True,
    )

    assert REASON in context_of(stdout)


def shim_of(folder, version):
    shim = folder / f"hook-{version}.py"
    shutil.copy(FORWARDING, folder)
    shim.write_text(SHIM.read_text().replace('VERSION = b"', f'VERSION = b"{version}.'))
    return shim


def test_a_newer_shim_makes_the_daemon_hand_over_once(home, tmp_path):
    def fire(shim):
        call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
        home.hook(home.chat("s").payload("PostToolUse", **call), shim=shim)

    first = home.status()["pid"]
    fire(shim_of(tmp_path, "0.0.1"))
    assert home.status()["pid"] == first

    fire(shim_of(tmp_path, "99"))
    wait_for(lambda: home.log().count("started as pid") == 2)
    second = home.wait_until_up()
    fire(shim_of(tmp_path, "99"))

    assert settled(home)["steps"] == 3
    assert home.status()["pid"] == second != first
    assert home.problems() == ["old-daemon"]


@pytest.mark.load
def test_a_handover_loses_none_of_the_events_under_way(home, tmp_path):
    newer = shim_of(tmp_path, "99")
    chat = home.chat()
    with closing(sqlite3.connect(home.state.database)) as other, ThreadPoolExecutor(4) as pool:
        other.execute("BEGIN EXCLUSIVE")
        list(pool.map(chat.bash, [f"make queued-{number}" for number in range(10)]))
        other.rollback()
        under_way = pool.map(chat.bash, [f"make {number}" for number in range(40)])
        home.hook(chat.payload("PostToolUse", tool_name="Edit"), shim=newer)
        list(under_way)

    wait_for(lambda: home.log().count("started as pid") == 2 and not home.relays(), 90)
    assert settled(home)["steps"] == 51
