import json
import time
from contextlib import nullcontext

import pytest

from tests.harness import DECISION, QUESTION, REASON, wait_for


def stored_turns(home):
    return [home.call("show", id=id) for (id,) in home.query("SELECT id FROM turns ORDER BY time")]


def test_a_turn_holds_its_prompt_steps_and_answer(home):
    chat = home.chat()
    chat.prompt("Fix the retry limit")
    chat.bash("pytest", "1 failed", ok=False)
    chat.bash("ls -la", "checkout.py")
    chat.edit("checkout.py", "RETRIES = 3", "RETRIES = 2")
    chat.bash("pytest", "1 passed")
    assert chat.answer("Fixed.") == ""

    [turn] = stored_turns(home)
    assert (turn["prompt"], turn["answer"], turn["branch"]) == (
        "Fix the retry limit",
        "Fixed.",
        "main",
    )
    assert [(step["action"], step["ok"], step["files"]) for step in turn["steps"]] == [
        ("shell", False, []),
        ("edit", True, ["checkout.py"]),
        ("shell", True, []),
    ]


def test_an_interrupted_turn_keeps_its_prompt_and_steps_and_becomes_searchable(home):
    chat = home.chat()
    chat.prompt("Migrate the ledger to decimals")
    chat.bash("make migrate", "half done")
    chat.prompt("Stop, something else")

    [found] = home.call("search", query="ledger decimals")
    assert len(home.call("show", id=found["id"])["steps"]) == 1


def test_a_subagent_reports_into_the_turn_that_started_it(home):
    chat = home.chat()
    chat.turn("Find the limit", "A subagent is looking.")
    started_by = chat.prompt_id
    chat.turn("<task-notification>done</task-notification>", "It is two.")
    chat.prompt("Something else")
    chat.prompt_id = started_by
    chat.bash("make test", "ok")

    first, second = stored_turns(home)
    assert first["answer"] == "A subagent is looking.\n\nIt is two."
    assert (len(first["steps"]), len(second["steps"])) == (1, 0)
    assert not home.files_holding("task-notification")


def test_payloads_without_a_turn_key_follow_the_latest_prompt(home):
    chat = home.chat()
    for number in "12":
        chat.fire("UserPromptSubmit", prompt=f"prompt {number}")
        chat.answer(f"answer {number}")

    assert [(turn["prompt"], turn["answer"]) for turn in stored_turns(home)] == [
        ("prompt 1", "answer 1"),
        ("prompt 2", "answer 2"),
    ]


def test_what_we_injected_is_not_captured_again(home):
    home.chat().turn(DECISION)
    chat = home.chat()
    handed = chat.prompt(QUESTION)
    chat.bash("cognee-memd search retries", DECISION)
    chat.tool("mcp__cognee-memd__search", {"query": "retries"}, DECISION)
    chat.answer(f"See above.\n{handed}\n\nCognee: the checkout decision")

    assert REASON in handed
    second = stored_turns(home)[1]
    assert (second["answer"], second["steps"]) == ("See above.", [])


def test_sessions_that_we_started_are_ignored(home):
    chat = home.chat(env={"COGNEE_MEMD_CHILD": "1"})
    assert chat.start() == {}
    chat.turn(DECISION)
    chat.end()

    assert home.query("SELECT count(*) FROM sessions") == [(0,)]


def test_half_a_surrogate_pair_and_a_nul_are_kept_as_searchable_text(home):
    chat = home.chat()
    chat.prompt("decode \udc88 it")
    chat.bash("make \ud83d", "zebrafish a\udc88b\0c", ok=False)
    chat.answer("\udfff")

    [found] = home.json("search", "zebrafish")
    assert "zebrafish" in home.cli("show", found["id"]).stdout


def test_a_huge_result_keeps_its_head_and_tail(home):
    chat = home.chat()
    chat.prompt("Build it")
    chat.bash("make", "first line\n" + "compiling something\n" * 1_000_000 + "error: last line")
    chat.bash("make again", "small")

    wait_for(lambda: home.status()["stored"]["steps"] == 2)
    output = stored_turns(home)[0]["steps"][0]["output"]
    assert output.startswith("first line")
    assert output.endswith("error: last line")
    assert len(output) <= 6_000


@pytest.mark.parametrize("daemon", ["up", "down"])
def test_a_secret_is_in_no_byte_of_the_state_folder(cold_home, daemon):
    secret = "q7Zk" + "29fXw41LmPd83Tv0"
    line = f"export API_TOKEN={secret}"
    env = {"COGNEE_API_KEY": secret, "COGNEE_BACKEND": "embedded", "LLM_API_KEY": secret}
    chat = cold_home.chat(env=env)
    if daemon == "up":
        cold_home.start()
    with cold_home.no_daemon_can_start() if daemon == "down" else nullcontext():
        chat.prompt(f"{line} and <private>{secret[::-1]}</private>")
        for padding in range(2_960, 3_020, 12):  # across the cut
            chat.bash(f"make {padding}", f"{'x' * padding} {line} {'y' * 9_000}", ok=False)
        chat.tool("WebFetch", {"headers": {"Authorization": f"Bearer {secret}"}}, {"out": line})
        chat.answer(line)
        cold_home.hook(f'{{"prompt": "{line}'.encode())
        assert cold_home.files_holding(secret[:10]) + cold_home.files_holding(secret[10:]) == []

    cold_home.cli("search", line)
    wait_for(lambda: cold_home.status()["stored"] == {"turns": 1, "steps": 6})
    for part in (secret[:10], secret[10:], secret[::-1]):
        assert cold_home.files_holding(part) == []


def test_a_call_that_touches_a_credential_file_is_not_captured(home):
    chat = home.chat()
    chat.prompt("Look at the configuration")
    chat.tool("Read", {"file_path": str(chat.cwd / ".env")}, error="ORCHID")
    chat.edit(".env.local", "ORCHID=1", "ORCHID=2")
    chat.tool("Grep", {"pattern": "A", "path": "deploy/id_rsa"}, {"content": "ORCHID"})
    chat.bash("cat .env && make", "ORCHID")
    chat.answer("Seen.")

    assert home.status()["stored"] == {"turns": 1, "steps": 0}
    assert home.files_holding("ORCHID") == []


def test_a_session_changes_nothing_in_the_checkout(home):
    def contents():
        return {path: path.is_file() and path.read_bytes() for path in chat.cwd.rglob("*")}

    chat = home.chat()
    (chat.cwd / "CLAUDE.md").write_text("Ours.\n")
    before = contents()
    chat.start()
    chat.prompt(DECISION)
    chat.before_read("CLAUDE.md")
    chat.edit("CLAUDE.md", "Theirs", "Ours")
    chat.bash("make test", "Error: no rule", ok=False)
    chat.answer("Done.")
    chat.end()
    wait_for(lambda: home.status()["syncs"]["final"])

    assert contents() == before


def test_the_status_line_counts_what_was_saved_and_recalled(home):
    home.chat().turn(DECISION)
    chat = home.chat()
    chat.turn(QUESTION)

    line = home.hook(json.dumps({"session_id": chat.name}).encode(), host="claude-code-status")

    assert line == "cognee: agent_sessions · embedded · 1 recalled · 1 saved"


def test_context_for_a_hook_that_gave_up_comes_with_the_next_event(home):
    home.chat().turn(DECISION)
    chat = home.chat()
    chat.send("UserPromptSubmit", prompt=QUESTION, at=time.time() - 60)

    assert REASON in wait_for(lambda: chat.bash("make"))


def test_a_forgotten_turns_answer_does_not_join_the_turn_before(home):
    chat = home.chat()
    chat.fire("UserPromptSubmit", prompt="first")
    chat.answer("one")
    chat.fire("UserPromptSubmit", prompt="second")
    home.call("forget", ids=[stored_turns(home)[1]["id"]])
    chat.answer("two")
    chat.fire("UserPromptSubmit", prompt="third")
    chat.answer("three")

    assert [turn["answer"] for turn in stored_turns(home)] == ["one", "three"]
