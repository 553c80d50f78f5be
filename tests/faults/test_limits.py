"""What the machine or a stated limit denies is named truly, and what was lost shows."""

import json
import os
import shutil
import subprocess
import sys
import time

import pytest

from cognee_memd.base.errors import UserError
from cognee_memd.base.problems import Problems
from cognee_memd.capture import recorder, spool
from cognee_memd.rpc.messages import MAX_JSON_LEVELS
from cognee_memd.store.schema import StoreUnavailable
from tests.faults.test_storage import linux_only, writes_failing
from tests.harness import (
    CHECKOUT,
    DECISION,
    MODEL_CACHE,
    QUESTION,
    REASON,
    Home,
    fetch_model,
    wait_for,
)

# The limit is that of a user namespace of the daemon's own, so the machine keeps its instances.
NO_INOTIFY = [
    "unshare",
    "-Ur",
    "sh",
    "-c",
    'echo 0 >/proc/sys/user/max_inotify_instances && exec "$@"',
    "sh",
]


@linux_only
def test_with_no_inotify_instance_left_the_spool_is_polled(cold_home):
    home = cold_home
    if subprocess.run([*NO_INOTIFY, "true"], capture_output=True).returncode:
        pytest.skip("no user namespaces here")
    with home.no_daemon_can_start():
        home.chat().bash("make")
        [event] = wait_for(lambda: list(home.state.spool.glob("*.json")))
        wait_for(lambda: not home.relays())
    kept = event.rename(home.path / event.name)
    home.spawn(*NO_INOTIFY, sys.executable, "-m", "cognee_memd", "serve")
    wait_for(lambda: "polled" in home.log())
    time.sleep(1)  # past the drains of its start, which would store it unwatched

    kept.rename(event)

    wait_for(lambda: home.status()["stored"]["steps"] == 1)
    assert (home.log().count("WARNING"), "Traceback" in home.log(), home.problems()) == (
        1,
        False,
        [],
    )


@linux_only
def test_a_new_chat_recalls_on_a_full_disk(home):
    home.chat().turn(DECISION)
    wait_for(lambda: home.call("search", query="checkout"))
    chat = home.chat()

    with writes_failing(home):
        assert REASON in json.dumps(chat.start()) + chat.prompt(QUESTION)


def nested_call(chat, levels):
    """The payload and its `tool_input` are two of the levels."""
    payload = chat.payload(
        "PostToolUse", tool_name="mcp__db__dump", tool_input={"rows": "@"}, tool_response="@"
    )
    deep = '{"a":' * (levels - 2) + "1" + "}" * (levels - 2)
    return json.dumps(payload).replace('"@"', deep).encode()


@pytest.mark.parametrize("daemon", ["home", "cold_home"])
def test_json_is_stored_up_to_its_limit_and_refused_for_its_depth_beyond(request, daemon):
    home = request.getfixturevalue(daemon)
    home.hook(nested_call(home.chat(), MAX_JSON_LEVELS))
    home.wait_until_up()
    wait_for(lambda: home.status()["stored"]["steps"] == 1)

    home.hook(nested_call(home.chat(), 520))

    [problem] = wait_for(lambda: home.status()["problems"])
    assert problem["message"].endswith("nested too deeply: over the limit of 400 levels")


@pytest.mark.parametrize("where", [{"env": {"COGNEE_ENV_FILE": "a\0b"}}, {"cwd": "/a\0b"}])
def test_a_nul_is_refused_by_name(home, where):
    with pytest.raises(UserError, match=f"`{next(iter(where))}` holds a NUL"):
        home.call("search", query="checkout", **where)
    assert "Traceback" not in home.log()


@linux_only
@pytest.mark.model
def test_a_memory_cap_is_not_blamed_on_the_model(tmp_path):
    fetch_model()
    with Home(tmp_path, HF_HOME=str(MODEL_CACHE)) as home:
        capped = ["sh", "-c", 'ulimit -v 256000 && exec "$@"', "sh"]
        home.spawn(*capped, sys.executable, "-m", "cognee_memd", "serve")
        home.wait_until_up()
        home.call("remember", text=DECISION)

        [problem] = wait_for(lambda: home.status()["problems"])
        assert "memory is limited to 250 MB" in problem["message"]
        assert "delete" not in problem["fix"]
        assert home.call("search", query="checkout")


def test_a_refused_event_shows_for_a_day_even_with_no_daemon(cold_home):
    with cold_home.no_daemon_can_start():
        cold_home.hook(b"[]")
        wait_for(lambda: spool.loss_problems(cold_home.state))
        assert "1 event(s) were not stored" in cold_home.cli("status").stdout

    [(at, note)] = spool.loss_notes(cold_home.state)
    os.utime(note, (at, at - spool.SHOWN_SECONDS - 60))
    assert spool.loss_problems(cold_home.state) == []


def test_notes_of_losses_are_bounded_and_count_each_event_once(cold_home):
    state = cold_home.state
    state.create()
    for _ in range(2):
        spool.note_loss(state, "the same", "a cause")
    assert spool.loss_problems(state)[0].message.startswith("1 event(s)")

    for number in range(spool.MAX_NOTES + 5):
        spool.note_loss(state, str(number), "a cause")
    assert len(spool.loss_notes(state)) == spool.MAX_NOTES
    assert spool.loss_problems(state)[0].message.startswith("100 or more")


@pytest.mark.anyio
async def test_events_that_neither_a_disk_nor_memory_holds_are_counted(cold_home, monkeypatch):
    class FullStore:
        async def write(self, *_):
            raise StoreUnavailable("the disk is full")

    def full_spool(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(recorder, "MAX_HELD_IN_MEMORY", 3)
    monkeypatch.setattr(recorder.spool, "put", full_spool)
    problems = Problems()
    keeper = recorder.Recorder(FullStore(), cold_home.state, problems, print, print)

    for _ in range(5):
        await keeper.record(object())

    assert any(each.message.startswith("2 event(s) were lost") for each in problems.current())


@pytest.mark.load
@pytest.mark.parametrize("change", ["moved", "edited"])
def test_setup_replaces_a_daemon_of_other_code_with_the_same_version(cold_home, tmp_path, change):
    def command(*arguments):
        run = f"import sys; sys.path.insert(0, '{copy}/daemon'); from cognee_memd import cli"
        return [sys.executable, "-c", f"{run}; cli.main()", *arguments]

    def doctor():
        done = subprocess.run(command("doctor", "--json"), env=home.env, capture_output=True)
        return [problem["code"] for problem in json.loads(done.stdout)["problems"]]

    home, copy = cold_home, tmp_path / "checkout"
    for name in ("daemon", "shims", "systemd", "launchd"):
        shutil.copytree(CHECKOUT / name, copy / name)
    old = home.spawn(*command("serve"))
    home.wait_until_up()
    assert doctor() == []
    if change == "moved":
        copy = copy.rename(tmp_path / "elsewhere")
    else:
        with (copy / "daemon/cognee_memd/privacy/redact.py").open("a") as rules:
            rules.write("# a new rule\n")
    assert doctor() == ["stale-daemon"]

    subprocess.run(command("setup", "--yes"), env=home.env, capture_output=True, check=True)

    assert old.wait(30) == 0
    home.cli("stop")  # what setup starts is the installed code, which the copy is not
    home.spawn(*command("serve"))
    home.wait_until_up()
    assert doctor() == []
