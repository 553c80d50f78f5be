import os
import sys
import time

import pytest

from tests.harness import SHIM, wait_for


def completed(home):
    wait_for(lambda: not home.status()["sync_queue"])
    return home.status()["syncs"]


def store_steps(chat, count):
    for _ in range(count):
        chat.send("PostToolUse", tool_name="Bash", tool_input={"command": "make"})


def let_the_watcher_look(home):
    """End another agent, and wait for the watcher to notice. Return the finals before that one."""
    witness = home.chat(agent=home.agent())
    witness.start()
    witness.agent.kill()
    wait_for(lambda: witness.name not in [each["id"] for each in home.status()["sessions"]])
    return completed(home)["final"] - 1


def test_the_150th_entry_syncs_and_the_300th_waits_for_the_cooldown(home):
    chat = home.chat()
    chat.prompt("Work")
    store_steps(chat, 87)
    assert "87/150" in home.cli("status").stdout
    home.kill()
    home.start()
    store_steps(chat, 62)
    assert completed(home)["auto"] == 0

    chat.answer("The 150th.")
    assert completed(home)["auto"] == 1

    home.kill()
    home.start()
    store_steps(chat, 150)
    assert completed(home) == {"final": 0, "auto": 1, "manual": 0}


@pytest.mark.parametrize(("every", "syncs"), [("3", 3), ("0", 0)])
def test_the_rule_is_the_launchs(home, every, syncs):
    env = {"COGNEE_AUTO_IMPROVE_EVERY": every, "COGNEE_IMPROVE_COOLDOWN": "0"}
    store_steps(home.chat(env=env), 10)

    assert completed(home)["auto"] == syncs


def test_session_end_and_the_watcher_give_one_final_sync(home):
    chat = home.chat(agent=home.agent())
    chat.turn("Work")
    chat.end()
    chat.end()
    chat.agent.kill()

    assert let_the_watcher_look(home) == 1


def test_a_killed_agent_is_found_past_its_wrapper_shell(home):
    payload = (
        '{"session_id": "s", "hook_event_name": "UserPromptSubmit", "prompt": "Tune the pump"}'
    )
    script = (
        "import subprocess, sys, time; subprocess.run(sys.argv[1], shell=True); time.sleep(600)"
    )
    line = f"echo '{payload}' | {sys.executable} -IS {SHIM} claude-code || true"
    agent = home.spawn(sys.executable, "-c", script, line)
    [session] = wait_for(lambda: home.status()["sessions"])
    assert session["pid"] == agent.pid

    agent.kill()  # and not reaped: a zombie is gone too

    assert let_the_watcher_look(home) == 1
    assert len(home.call("search", query="pump")) == 1


def test_an_exit_while_the_daemon_was_down_is_synced_after(home):
    chat = home.chat(agent=home.agent())
    chat.turn("Work")
    home.kill()
    chat.agent.kill()
    home.start()

    assert let_the_watcher_look(home) == 1


def test_a_reused_pid_is_not_the_agent(home):
    chat = home.chat(agent=home.agent())
    chat.turn("Work")
    home.cli("stop")
    home.execute("UPDATE sessions SET agent_pid = ?", os.getpid())
    home.start()

    assert let_the_watcher_look(home) == 1


def test_a_resumed_chat_hears_of_its_last_sync_and_gets_another(home):
    first = home.chat("chat", agent=home.agent())
    first.turn("Work")
    first.end()
    assert completed(home)["final"] == 1

    resumed = home.chat("chat", agent=home.agent())
    assert "last final sync was sent" in resumed.start("resume")["systemMessage"]
    resumed.agent.kill()
    assert let_the_watcher_look(home) == 2


def test_an_unseen_agent_ends_by_idleness_and_wakes_with_its_next_event(home):
    chat = home.chat(env={"CLAUDE_PID": "0"})
    chat.send("UserPromptSubmit", prompt="Work", at=time.time() - 3600)
    wait_for(lambda: completed(home)["final"] == 1)

    chat.bash("make", "ok")
    assert len(home.status()["sessions"]) == 1
    chat.end()
    assert completed(home)["final"] == 2


def test_manual_syncs_have_no_cooldown(home):
    assert "nothing to sync" in home.cli("sync").stdout
    chat = home.chat()
    chat.turn("Work")
    home.cli("sync")

    assert home.json("sync", "--session", chat.name[:8]) == {"sessions": [chat.name]}
    assert home.status()["syncs"]["manual"] == 2
    assert "no session is named" in home.cli("sync", "--session", "x", check=False).stderr


def test_a_chat_that_goes_on_after_another_terminals_exit_is_live_again(home):
    chat = home.chat()
    chat.send("UserPromptSubmit", prompt="Work", at=time.time() - 120)
    chat.send("SessionEnd", at=time.time() - 60)
    assert completed(home)["final"] == 1

    store_steps(chat, 3)

    assert len(home.status()["sessions"]) == completed(home)["final"] == 1
    assert home.log().count("final sync") == 1
