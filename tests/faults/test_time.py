"""Sleep and a reused pid are noted, and fail no check. A clock that is set back is a problem."""

import os
import signal
import sys
import time

import pytest

from tests.harness import DECISION, QUESTION, REASON, wait_for

HOUR = 3600
# A test may not set the machine's clock. As in real sleep, the monotonic one does not follow.
SHIFTED_DAEMON = """
import os, time
real = time.time
time.time = lambda: real() + int(os.readlink(os.path.expanduser("~/shift")))
from cognee_memd import cli
from cognee_memd.base import problems
problems.BRIEF_SECONDS = int(os.environ.get("BRIEF_SECONDS", problems.BRIEF_SECONDS))
cli.main()
"""


def shift_clock(home, seconds):
    (home.path / "next-shift").symlink_to(str(seconds))
    (home.path / "next-shift").replace(home.path / "shift")


def start_shiftable(home, **env):
    shift_clock(home, 0)
    home.spawn(sys.executable, "-c", SHIFTED_DAEMON, "serve", env=home.env | env)
    return home.wait_until_up()


def steps_in_order(home):
    [(id,)] = home.query("SELECT id FROM turns")
    return [step["input"] for step in home.call("show", id=id)["steps"]]


def step(chat, command, shift):
    call = {"tool_name": "Bash", "tool_input": {"command": command}}
    chat.send("PostToolUse", at=time.time() + shift, **call)


def assert_only_noted(home, words):
    doctor, status = (" ".join(home.cli(name).stdout.split()) for name in ("doctor", "status"))
    assert words in doctor and "No problems found" in doctor
    assert words in status and "healthy" in status
    assert home.problems() == []


def test_sleep_and_wake(cold_home):
    home, daemon = cold_home, start_shiftable(cold_home)
    watched, unseen = home.chat(agent=home.agent()), home.chat(env={"CLAUDE_PID": "0"})
    watched.turn(DECISION)
    unseen.prompt("Work")

    os.kill(daemon, signal.SIGSTOP)
    shift_clock(home, 8 * HOUR)
    os.kill(daemon, signal.SIGCONT)

    wait_for(lambda: home.status()["syncs"]["final"] == 1)
    assert [session["id"] for session in home.status()["sessions"]] == [watched.name]
    assert_only_noted(home, "slept, or its clock jumped ahead, for 8:00:00")

    step(unseen, "make", 8 * HOUR)

    status = home.status()
    assert (status["notes"], len(status["sessions"]), status["pid"]) == ([], 2, daemon)
    assert REASON in home.json("search", QUESTION)[0]["text"]


def test_a_wake_is_not_reported_once_work_has_gone_on(cold_home):
    home = cold_home
    start_shiftable(home)
    shift_clock(home, HOUR)
    step(home.chat(), "make", HOUR)

    assert "slept" in home.log()
    assert home.status()["notes"] == []


def test_a_wake_with_no_work_after_it_is_reported_for_a_while_only(cold_home):
    start_shiftable(cold_home, BRIEF_SECONDS="2")
    shift_clock(cold_home, HOUR)

    wait_for(lambda: "slept" in cold_home.log())
    wait_for(lambda: cold_home.status()["notes"] == [])


@pytest.mark.parametrize("jump", [-HOUR, -400 * 24 * HOUR, 400 * 24 * HOUR])
def test_a_clock_that_jumps_and_is_put_right_keeps_the_order(cold_home, jump):
    home = cold_home
    start_shiftable(home)
    chat = home.chat(agent=home.agent())
    chat.prompt("Work")
    step(chat, "make before", 0)

    shift_clock(home, jump)
    wait_for(lambda: "clock" in home.log())
    assert ("set back" if jump < 0 else "jumped ahead") in home.doctor_says()
    step(chat, "make during", jump)
    shift_clock(home, 0)
    step(chat, "make after", 0)
    chat.end()

    assert steps_in_order(home) == ["make before", "make during", "make after"]
    wait_for(lambda: home.status()["syncs"]["final"] == 1)
    assert home.problems() == []


def test_a_clock_that_was_set_back_while_the_daemon_was_down(home):
    chat = home.chat()
    chat.send("UserPromptSubmit", prompt="Work", at=time.time() + HOUR)
    for number in range(3):
        chat.bash(f"make {number}")

    assert steps_in_order(home) == ["make 0", "make 1", "make 2"]
    assert "the clock is behind" in home.doctor_says()
    chat.end()
    assert home.problems() == []


def test_a_reused_pid_is_reported_and_its_new_owner_left_alone(home):
    chat = home.chat(agent=home.agent())
    chat.turn("Work")
    home.cli("stop")
    chat.agent.kill()
    bystander = home.agent()
    home.execute("UPDATE sessions SET agent_pid = ?", bystander.pid)
    home.start()

    wait_for(lambda: home.status()["syncs"]["final"] == 1)
    assert_only_noted(home, f"pid {bystander.pid} was the agent")
    assert "pid" not in home.chat().start()["systemMessage"]
    assert (home.status()["notes"], bystander.poll()) == ([], None)
