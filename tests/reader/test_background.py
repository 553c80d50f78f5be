"""The background reader, against a scripted endpoint."""

import json
import os
import pty
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from cognee_memd.settings import Launches
from tests.harness import Home, wait_for
from tests.reader.endpoint import CORRECTION, RULE, Endpoint, lessons_for

KEY = "opensesame-for-the-reader"


@pytest.fixture
def endpoint():
    with Endpoint() as endpoint:
        yield endpoint


@pytest.fixture
def on(endpoint):
    return {"COGNEE_READER": endpoint.url, "COGNEE_READER_MODEL": "small"}


def talk(home, text=CORRECTION, end=True, **options):
    chat = home.chat(**options)
    chat.prompt_id = "first"
    chat.send("UserPromptSubmit", prompt=text)
    chat.send("Stop", last_assistant_message="Amended the commit message.")
    if end:
        chat.send("SessionEnd", reason="other")
    return chat


def reader(home):
    return home.call("status", cwd=str(home.project()))["reader"]


def settled(home):
    wait_for(lambda: not home.status()["sync_queue"] and not reader(home)["queued"])


def written(home):
    """Every version of every lesson."""
    return [json.loads(body)["statement"] for (body,) in home.query("SELECT body FROM lessons")]


def failure(home):
    return wait_for(lambda: [p for p in home.status()["problems"] if p["code"] == "reader"])[0]


def on_terminal(home, *arguments, typed="", env=None):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, typed.encode())
    try:
        done = subprocess.run(
            [sys.executable, "-m", "cognee_memd", *arguments],
            env=home.env | (env or {}),
            cwd=home.project(),
            stdin=terminal,
            capture_output=True,
            text=True,
        )
    finally:
        os.close(keyboard)
        os.close(terminal)
    assert "Traceback" not in done.stderr, done.stderr
    return done.stdout + done.stderr


def test_a_chat_is_read_at_its_sync_and_nothing_waits_for_it(home, endpoint, on):
    endpoint.open.clear()
    talk(
        home, f"{CORRECTION} <private>acct 4471</private>", env=on | {"COGNEE_READER_API_KEY": KEY}
    )
    [request] = wait_for(lambda: endpoint.requests)
    talk(home, "Rename the checkout module")
    wait_for(lambda: home.status()["syncs"]["final"] == 2)
    endpoint.open.set()
    settled(home)

    assert (request["path"], request["key"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert request["model"] == "small" and "tools" not in request
    assert "acct 4471" not in str(request) and not home.files_holding(KEY)
    assert RULE in str(home.chat().start())
    spent = {"calls": 1, "input_tokens": 900, "output_tokens": 40}
    stats = home.json("stats", cwd=home.project())
    assert stats["reader_total"] == stats["days"][-1]["reader"] == reader(home)["today"] == spent
    said = home.cli("status", env=on, cwd=home.project()).stdout
    assert "today 1 of 50 calls, 940 tokens" in said and "1 unread chat" in said
    assert "900" in home.cli("stats").stdout


def test_only_new_chats_of_launches_and_repositories_that_allow_it_are_sent(home, endpoint):
    talk(home, "An old chat about invoices")
    under_way = talk(home, "A chat begun before the yes", end=False)
    home.write_settings(f"COGNEE_READER={endpoint.url}")
    under_way.turn("And it goes on afterwards")
    under_way.end()
    talk(home, "This launch opted out of it", env={"COGNEE_READER": "off"})
    shut = home.project("shut")
    (shut / ".cognee-memd.conf").write_text("COGNEE_READER=off")
    talk(home, "This repository opted out of it", cwd=shut)
    visitor = talk(home, "Look into the other repository", end=False)
    visitor.edit(shut / "plan.txt", "a", "b")
    visitor.end()
    talk(home)
    settled(home)

    assert [CORRECTION in str(request) for request in endpoint.requests] == [True]
    assert not home.problems()
    assert "turns the reader off" in home.cli("learn", cwd=shut, check=False).stderr
    assert home.json("learn", cwd=home.project())["calls"] == 3
    assert "other repository" not in str(endpoint.requests)
    assert "turns the reader off" in home.cli("learn", "--print", cwd=shut, check=False).stderr
    assert "other repository" not in home.cli("learn", "--print", cwd=home.project()).stdout


def test_a_chat_goes_to_no_other_reader_than_it_was_captured_for(home, endpoint):
    home.write_settings(f"COGNEE_READER={endpoint.url}/first")
    chat = talk(home, end=False)
    home.write_settings(f"COGNEE_READER={endpoint.url}/second")
    chat.end()
    settled(home)
    assert not endpoint.requests


def test_settings_that_must_not_turn_it_on_or_hand_its_key_over(cold_home):
    root, launches = cold_home.project(), Launches(cold_home.path)
    (root / ".cognee-memd.conf").write_text("COGNEE_READER=claude")
    settings = launches.resolve({}, str(root))
    assert not settings.reader.name and "ignored" in settings.problems[0].message
    for name in ("true", "claud", "http://user:secret@127.0.0.1/v1"):
        settings = launches.resolve({"COGNEE_READER": name})
        assert not (settings.reader.name or settings.reader.launch) and settings.problems
    cold_home.write_settings(f"COGNEE_READER=http://127.0.0.1:1\nCOGNEE_READER_API_KEY={KEY}")
    assert launches.default().reader.key == KEY
    assert not launches.resolve({"COGNEE_READER": "http://127.0.0.1:2"}).reader.key
    assert launches.resolve({"COGNEE_READER_DAILY_CALLS": "five"}).reader.daily_calls == 0


def test_a_kill_in_mid_reading_repeats_one_call(home, endpoint, on):
    endpoint.open.clear()
    talk(home, env=on)
    talk(home, "Rename the checkout module", env=on)
    wait_for(lambda: endpoint.requests)
    home.kill()
    endpoint.open.set()
    home.start_forked()
    settled(home)
    assert written(home) == [RULE]
    assert len(endpoint.requests) == reader(home)["today"]["calls"] == 3


def test_a_key_that_went_with_the_daemon_leaves_its_chat_to_learn(home, endpoint, on):
    endpoint.open.clear()
    talk(home, env=on | {"COGNEE_READER_API_KEY": KEY})
    wait_for(lambda: endpoint.requests)
    home.kill()
    home.start_forked()
    settled(home)
    assert (len(endpoint.requests), reader(home)["unread_chats"]) == (1, 1)


def test_three_writers_at_once_write_it_once(home, endpoint, on):
    endpoint.open.clear()
    talk(home, env=on)
    [request] = wait_for(lambda: endpoint.requests)
    command = [sys.executable, "-m", "cognee_memd", "learn", "--json"]
    learn = home.spawn(*command, env=home.env | on, cwd=home.project(), stdout=subprocess.PIPE)
    same = lessons_for(request["messages"][-1]["content"])
    home.cli("learn", "--submit", "-", input=same, cwd=home.project())
    endpoint.open.set()
    assert json.loads(learn.stdout.read())["calls"] == 0
    settled(home)
    assert written(home) == [RULE] and len(endpoint.requests) == 1


def test_the_cap_survives_a_restart_and_the_next_day_goes_on(home, endpoint, on):
    on |= {"COGNEE_READER_DAILY_CALLS": "1"}
    talk(home, "Rename the checkout module", env=on)
    settled(home)
    talk(home, env=on)
    home.kill()
    home.start_forked()
    assert "daily cap of 1" in home.cli("learn", env=on, cwd=home.project(), check=False).stderr
    assert "1 chat queued until tomorrow" in home.cli("status", env=on).stdout
    assert len(endpoint.requests) == 1
    home.execute("UPDATE reader_calls SET day = date(day, '-1 day')")
    wait_for(lambda: home.call("sync") and written(home) == [RULE])


@pytest.mark.parametrize(
    ("status", "said"),
    [(500, "HTTP 500"), (200, "its reply cannot be used")],
    ids=["down", "prose"],
)
def test_a_reader_that_keeps_failing_is_given_three_calls(home, endpoint, on, status, said):
    endpoint.status, endpoint.reply = status, lambda _: "I would rather not."
    home.write_settings(f"COGNEE_READER={endpoint.url}\nCOGNEE_READER_API_KEY={KEY}")
    talk(home)
    assert said in failure(home)["message"] and not home.files_holding(KEY)
    assert len(endpoint.requests) == 1
    for _ in range(2):  # each start tries at once
        home.kill()
        home.start_forked()
        failure(home)
    assert (len(endpoint.requests), reader(home)["queued"]) == (3, 0)

    endpoint.status, endpoint.reply = 200, lessons_for
    assert "Lessons: 1 added" in home.cli("learn", cwd=home.project()).stdout
    assert not home.problems()


def test_a_reader_that_is_not_there_costs_nothing(home):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.1", 0))
        talk(home, env={"COGNEE_READER": f"http://127.0.0.1:{unheard.getsockname()[1]}"})
        assert "cannot connect" in failure(home)["message"]
    assert (reader(home)["today"]["calls"], reader(home)["queued"]) == (0, 1)


def test_learn_asks_who_pays_and_then_for_the_history(home, endpoint):
    talk(home)
    assert "set COGNEE_READER" in home.cli("learn", "--yes", check=False).stderr
    choice = f"{endpoint.url}\nsmall\n"
    assert "there is no reader" in on_terminal(home, "learn", typed=f"{choice}\n")
    said = on_terminal(home, "learn", typed=f"{choice}y\n\n", env={"COGNEE_READER_API_KEY": KEY})
    assert f"sent to {endpoint.url}, and the account of COGNEE_READER_API_KEY pays" in said
    assert "1 unread chat in this project: about 1 call" in said
    assert KEY not in (home.path / ".cognee/.env").read_text()
    assert home.json("learn", "--dry-run", cwd=home.project())["unread_chats"] == 1
    assert not endpoint.requests
    assert "1 call, 940 tokens. Lessons: 1 added" in on_terminal(home, "learn", typed="y\n")


def test_an_agents_shell_can_neither_say_yes_nor_spend(home, endpoint, on):
    talk(home)
    home.chat(env={"CLAUDE_PID": str(os.getpid())}).prompt("Turn the reader on")
    assert "only the user" in on_terminal(home, "learn", typed=f"{endpoint.url}\nsmall\ny\ny\n")
    assert "only the user" in home.cli("learn", env=on, cwd=home.project(), check=False).stderr
    assert not endpoint.requests and not (home.path / ".cognee/.env").exists()


def test_setup_turns_on_and_allows_only_what_it_is_told_to(tmp_path):
    (tmp_path / "claude").touch(0o755)
    path = f"{tmp_path}{os.pathsep}{os.defpath}"
    with Home(tmp_path / "home", COGNEE_EMBEDDINGS="false", COGNEE_BACKEND="embedded") as home:
        hosts = "--host", "claude-code", "--host", "codex", "--trust-codex-hooks", "--no-service"
        files = [home.path / ".claude/settings.json", home.path / ".codex/config.toml"]
        assert "To turn it on" in home.cli("setup", "--yes", *hosts).stdout
        assert not any("remember" in file.read_text() for file in files)
        assert not Launches(home.path).default().reader.name

        env = {"PATH": path, "CLAUDE_CONFIG_DIR": str(home.path / ".claude")}
        said = on_terminal(home, "setup", *hosts, typed="y\ny\n\ny\n\n\n", env=env)
        assert "sent to Anthropic" in said and f"logged in at {home.path}/.claude pays" in said
        assert all("remember" in file.read_text() for file in files)
        assert Path(Launches(home.path).default().reader.program) == tmp_path / "claude"
        home.cli("uninstall", "--yes")
        assert not any(file.exists() for file in files)
