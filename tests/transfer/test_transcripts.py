import json

import pytest

from tests.harness import wait_for
from tests.hosts import scenario
from tests.hosts.agents import Claude, Codex
from tests.hosts.conftest import launch, model  # noqa: F401
from tests.transfer import recording
from tests.transfer.recording import FIXTURES, FOLDERS, SAID
from tests.transfer.samples import bring, exported, lines, outcomes

each_host = pytest.mark.parametrize("host", FOLDERS)


def assert_chat(home, host):
    turns = sorted(exported(home), key=lambda turn: turn["time"])
    assert [(turn["prompt"], turn["answer"]) for turn in turns] == SAID
    assert {(turn["host"], turn["project"]["name"]) for turn in turns} == {(host, "shop")}
    failure, edit, success = (step for step in turns[0]["steps"] if step["action"] != "read")
    assert (failure["input"], failure["ok"]) == (scenario.FAILING, False)
    assert failure["output"].strip().endswith("503 on attempt 3")
    assert edit["files"] == ["checkout.py"]
    assert edit["input"].endswith("checkout.py\n-RETRIES = 3\n+RETRIES = 2")
    assert (success["input"], success["output"].strip()) == (scenario.PASSING, "1 passed")
    assert home.files_holding("mauve") == []


def rows_of(host):
    return list(map(json.loads, (FIXTURES / host / "chat.jsonl").read_text().splitlines()))


@each_host
def test_a_folder_gives_each_turn_once_without_the_hosts_own_words(home, host):
    assert outcomes(home.json("import", FIXTURES / host)) == {"added": 4}
    assert_chat(home, host)
    home.call("forget", ids=[exported(home)[0]["id"]])
    assert outcomes(home.json("import", FIXTURES / host)) == {"known": 3, "forgotten": 1}
    elsewhere = home.json("import", FIXTURES / host, "--dataset", "other")
    assert outcomes(elsewhere) == {"added": 3, "forgotten": 1}


@each_host
def test_a_transcript_that_has_grown_ends_up_the_same(home, host):
    rows = rows_of(host)
    failed = max(at for at, row in enumerate(rows[:40]) if "503 on attempt 3" in json.dumps(row))
    assert bring(home, lines(*rows[: failed + 1]))[0]["added"] == 1
    assert "answer" not in exported(home)[0]
    assert outcomes(home.json("import", FIXTURES / host)) == {"added": 3, "updated": 1}
    assert_chat(home, host)


@pytest.mark.parametrize("env", [{}, {"COGNEE_SESSION_ID": "fixed"}])
def test_a_turn_that_hooks_have_stored_is_left_to_them(home, env):
    rows = rows_of("claude-code")
    first = next(row for row in rows if row["type"] == "user")
    chat = home.chat(first["sessionId"], env=env)
    chat.prompt_id = first["promptId"]
    chat.fire("UserPromptSubmit", prompt=SAID[0][0])
    assert bring(home, lines(*rows)) == ({"added": 2, "known": 1}, [])
    chat.answer("Done.")
    assert exported(home)[0]["answer"] == "Done."
    home.call("forget", ids=[exported(home)[0]["id"]])
    assert bring(home, lines(*rows)) == ({"known": 2, "forgotten": 1}, [])


def claude_row(type, content, key, cwd="/home/user/shop", **more):
    common = {"sessionId": "s", "uuid": "u", "timestamp": "2026-01-02T03:04:05Z", "cwd": str(cwd)}
    return {"type": type, "promptId": key, "message": {"content": content}, **common, **more}


def test_notices_side_chains_and_our_own_block_are_not_the_users_words(home):
    typed = {"type": "queued_command", "commandMode": "prompt", "prompt": "Leave the tests."}
    command = "<command-message>fix</command-message><command-name>/fix</command-name>"
    rows = [
        claude_row("user", "Review it.<cognee-memory>mauve</cognee-memory>", "a"),
        claude_row("user", "Look for mauve.", "a", isSidechain=True),
        claude_row("assistant", "Started.", None),
        claude_row("user", "<task-notification>mauve</task-notification>", "b"),
        claude_row("assistant", "It is sound.", None),
        claude_row("user", f"{command}<command-args>the cart</command-args>", "c"),
        claude_row("attachment", "", None, attachment=typed),
        claude_row("assistant", "Fixed.", None),
        claude_row("system", "", None, subtype="turn_duration"),
        claude_row("user", "[Request interrupted by user]", "c"),
    ]
    assert bring(home, lines(*rows)) == ({"added": 2}, [])
    assert exported(home)[1]["sayings"][0]["text"] == "Leave the tests."
    assert [(turn["prompt"], turn.get("answer")) for turn in exported(home)] == [
        ("Review it.", "Started.\n\nIt is sound."),
        ("/fix the cart", "Fixed."),
    ]


def test_a_transcript_follows_the_rules_of_its_own_repository(home):
    rules = "COGNEE_PLUGIN_DATASET=client\nCOGNEE_CAPTURE_REDACT_PATTERNS=mauve\n"
    (home.project() / ".cognee-memd.conf").write_text(rules)
    bring(home, lines(claude_row("user", "Paint it mauve.", "a", home.project())))
    (turn,) = exported(home)
    assert (turn["dataset"], turn["prompt"]) == ("client", "Paint it [redacted].")


def test_a_chat_that_we_started_is_passed_over(home):
    row = claude_row("user", "Extract a graph.", "a", home.state.path / "server")
    assert bring(home, lines(row)) == ({"empty": 1}, [])


@pytest.mark.hosts
@pytest.mark.timeout(600)
@pytest.mark.parametrize("kind", [Claude, Codex])
@pytest.mark.parametrize("wired", [False, True], ids=["before setup", "captured live"])
def test_the_transcripts_of_a_real_agent(cold_home, launch, kind, wired):  # noqa: F811
    if wired:
        cold_home.start()
    recording.play(launch(kind, wired))
    result = cold_home.json("import", cold_home.path / FOLDERS[kind.host])
    assert outcomes(result) == {"known" if wired else "added": 4}
    if not wired:
        assert_chat(cold_home, kind.host)


@each_host
@pytest.mark.parametrize("attended", [False, True])
def test_a_scripted_run_states_no_rule(home, tmp_path, host, attended):
    """The recordings are of `claude -p` and `codex exec`."""
    text = (FIXTURES / host / "chat.jsonl").read_text()
    text = text.replace(SAID[0][0], "Always answer in JSON.")
    if attended:
        text = text.replace('"sdk-cli"', '"cli"').replace('"exec"', '"cli"')
    (file := tmp_path / "chat.jsonl").write_text(text)
    home.cli("import", file)
    assert {turn.get("scripted", False) for turn in exported(home)} == {not attended}
    wait_for(lambda: not home.query("SELECT 1 FROM derivations WHERE urgency > 0"))
    assert home.query("SELECT text FROM statements") == [("Always answer in JSON.",)] * attended
