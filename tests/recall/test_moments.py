"""What an agent is handed at each moment of a session, through the real hooks."""

import json
import os
import re
import time

import pytest

from tests.harness import DECISION, QUESTION, REASON, context_of, wait_for

MISSING = "ModuleNotFoundError: No module named 'yaml'"
QUIET = {"COGNEE_PREFER_MEMORY": "false"}


def started(chat, source="startup"):
    return context_of(json.dumps(chat.start(source)))


def decide(home, cwd=None):
    chat = home.chat(cwd=cwd)
    chat.prompt(DECISION)
    (chat.cwd / "checkout.py").write_text("RETRIES = 2\n")
    chat.edit("checkout.py", "RETRIES = 3", "RETRIES = 2")
    chat.answer("Done.")
    return chat


def test_a_session_is_told_once_until_it_is_compacted(home):
    decide(home)
    chat = home.chat()
    assert REASON in chat.turn(QUESTION)
    assert chat.turn(QUESTION) == ""
    home.kill()
    home.start()
    assert started(chat, "resume") == ""
    assert chat.turn(QUESTION) == ""
    assert REASON in started(chat, "compact") + chat.turn(QUESTION)


def test_a_session_hears_its_own_turns_only_after_compaction(home):
    chat, question = home.chat(), "Which port does the staging gateway listen on?"
    chat.turn("Build a landing page for the spring campaign")
    chat.turn("The staging gateway listens on port 8443.")
    assert chat.turn(question) == ""
    for subject in ("logo", "footer", "sitemap", "favicon", "banner"):
        chat.turn(f"Add a {subject} to the landing page")
    assert "8443" not in started(chat, "compact")
    assert "8443" in chat.turn(question)


def test_opencode_is_told_once_since_recall_stays_with_its_prompt(home):
    decide(home)
    prompt = {"hook_event_name": "UserPromptSubmit", "session": "o", "cwd": str(home.project())}
    told = [home.hook(prompt | {"text": QUESTION, "turn": turn}, host="opencode") for turn in "12"]
    assert [REASON in reply for reply in told] == [True, False]


def test_a_question_asked_many_times_still_gets_the_original(home):
    decide(home)
    for _ in range(14):
        assert REASON in home.chat().turn(QUESTION, "See above.")


def test_the_brief_says_where_work_stopped_and_does_not_cost_the_prompt_its_answer(home):
    decide(home)
    last = home.chat()
    last.prompt("Load the tax tables")
    last.bash("python taxes.py", MISSING, ok=False)
    last.end()
    chat = home.chat()
    brief = started(chat)
    assert brief.index("Load the tax tables") < brief.index("two checkout retries")
    assert MISSING in brief
    assert "MEMORY.md" in brief
    assert "RETRIES = 3 → RETRIES = 2" in chat.prompt(QUESTION)


def test_with_nothing_to_tell_the_brief_is_silent(home):
    decide(home, home.project("elsewhere"))
    assert started(home.chat(env=QUIET)) == ""
    assert "MEMORY.md" in (brief := started(home.chat()))
    assert "Earlier work" not in brief


@pytest.mark.load
@pytest.mark.timeout(600)
def test_the_brief_of_a_large_project_is_short_and_newest_first(home):
    reason = f"{REASON}, {'and the queue behind it, ' * 12}too."
    made = [
        {"id": f"t{n}", "prompt": f"We chose w{n}x for p{n}q because {reason}"}
        for n in range(1_000)
    ]
    sessions = (
        {"session": f"s{n}", "time": "2025-01-01T00:00:00Z", "project": "shop", "turns": [turn]}
        for n, turn in enumerate(made)
    )
    file = home.path / "sessions.jsonl"
    file.write_text("\n".join(map(json.dumps, sessions)))
    home.cli("import", file, cwd=home.project())
    brief = started(home.chat())
    assert len(brief) <= 2_500
    assert brief.index("[t999]") < brief.index("[t997]")


def test_the_anchor_has_the_open_turn_failures_decisions_and_related_memory(home):
    home.chat().turn("Tax tables for Norway load from YAML because the auditors edit them by hand.")
    chat = home.chat()
    chat.turn("Get the shop ready for customers in Norway")
    chat.turn(DECISION)
    chat.prompt("Give the help pages a dark theme")
    chat.bash("make docs", "error: theme not installed", ok=False)
    chat.answer("It fails.")
    for subject in ("logo", "footer", "sitemap", "favicon"):
        chat.turn(f"Add a {subject} to the landing page")
    chat.prompt("Load the tax tables for Norway")
    chat.bash("python taxes.py", MISSING, ok=False)
    anchor = started(chat, "compact")
    wanted = (
        "shop ready",
        "Load the tax tables",
        "theme not installed",
        MISSING,
        REASON,
        "auditors",
    )
    assert sorted(wanted, key=anchor.index) == list(wanted)
    assert len(anchor) <= 3_500


def test_a_known_error_is_handed_its_fix_once(home):
    first = home.chat()
    first.prompt("Load the tax tables")
    assert first.bash("python taxes.py", MISSING, ok=False) == ""
    first.bash("pip install pyyaml", "Successfully installed")
    first.bash("python taxes.py")
    first.answer("Loaded.")
    chat = home.chat()
    chat.prompt("run it")
    assert chat.bash("python other.py", MISSING.replace("yaml", "toml"), ok=False) == ""
    assert "pip install pyyaml" in chat.bash("python other.py", f"Traceback\n{MISSING}", ok=False)
    assert chat.bash("python other.py", MISSING, ok=False) == ""


def test_an_error_that_went_away_or_never_did_has_no_fix_to_hand_over(home):
    for passes in (True, False):
        first = home.chat()
        first.prompt("Load the tax tables")
        assert first.bash("python taxes.py", MISSING, ok=False) == ""
        first.bash("python taxes.py", "" if passes else MISSING, ok=passes)
        first.answer("Tried twice.")
    assert home.chat().bash("python taxes.py", MISSING, ok=False) == ""


def test_files_are_marked_when_their_content_changes_or_they_go(home):
    file = decide(home).cwd / "checkout.py"
    os.utime(file, (time.time() + 60,) * 2)
    assert "Files: checkout.py\n" in home.chat().prompt(QUESTION)
    file.write_text("RETRIES = 9\n")
    assert "checkout.py (changed since)" in home.chat().prompt(QUESTION)
    file.unlink()
    assert "checkout.py (gone since)" in home.chat().prompt(QUESTION)


def test_repositories_with_like_names_are_three_projects(home):
    roots = [home.project(name) for name in ("work/app", "home/app", "work-app")]
    for number, root in enumerate(roots):
        home.chat(cwd=root).turn(f"{DECISION} Ticket {number}.")
    [own] = home.chat(cwd=roots[0]).prompt(QUESTION).split("\n[")[1:]
    assert "Ticket 0" in own
    assert "other project" not in own
    sharing = {"COGNEE_SHARE_PROJECTS": "true"}
    others = home.chat(cwd=home.project("new/app"), env=sharing).prompt(QUESTION)
    labels = set(re.findall(r"other project ([^,\n]+)", others))
    assert labels == {str(roots[0])[-80:], str(roots[1])[-80:], "work-app"}


def test_a_reversed_choice_comes_second_and_is_marked(home):
    home.chat().turn("We use Redis for the session cache because workers share it.")
    home.chat().turn("Replace Redis with SQLite for the session cache, because ops won't run it.")
    later, earlier = home.chat().prompt("Do we use Redis for the session cache?").split("\n[")[1:]
    assert "SQLite" in later
    assert f"possibly replaced on {time.strftime('%Y-', time.gmtime())}" in earlier
    assert "workers share" not in started(home.chat(cwd=home.project()))


def test_a_file_is_described_with_its_decisions_once_per_session(home):
    root = decide(home).cwd
    (root / "pay.py").write_text("from checkout import RETRIES\ndef pay():\n    return RETRIES\n")
    assert home.chat().before_read("checkout.py") == ""
    home.cli("index", root)
    chat = home.chat()
    chat.prompt("go on")
    described = wait_for(lambda: chat.before_read("checkout.py"))
    assert "pay.py" in described
    assert REASON in described
    assert chat.before_read("checkout.py") == ""
    command = {"tool_name": "Bash", "tool_input": {"command": "cat checkout.py pay.py"}}
    described = context_of(chat.fire("PreToolUse", **command))
    assert "Code graph of pay.py" in described
    assert "Code graph of checkout.py" not in described


def test_injections_are_recorded_by_id_and_forgotten_with_their_turn(home):
    decide(home)
    home.chat().turn(QUESTION)
    query = (
        "SELECT prompt, occasion, m.id, form, score > 0 FROM injected AS m"
        " JOIN injections AS i ON i.seq = injection JOIN turns AS t ON t.seq = i.turn"
    )
    [(prompt, occasion, id, form, scored)] = home.query(query)
    assert (prompt, occasion, form, scored) == (QUESTION, "prompt", "full", 1)
    assert home.call("episode", id=id)["reasons"][0]["text"] == DECISION
    home.cli("forget", id, "--yes")
    assert home.query(query) == []
    assert home.files_holding("overloaded") == []


def test_opencode_is_handed_a_known_errors_fix_with_the_failed_command(home):
    error = "GatewayError: 503 overloaded on attempt 3"
    earlier = home.chat()
    earlier.prompt("Checkout is flaky, fix it")
    earlier.bash("pytest", error, ok=False)
    earlier.edit("checkout.py", "RETRIES = 3", "RETRIES = 2")
    earlier.bash("pytest", "1 passed")
    earlier.answer("Fixed.")
    call = {"tool": "bash", "args": {"command": "pytest"}, "output": error, "ok": False}
    payload = {"hook_event_name": "PostToolUse", "session": "s", "cwd": str(earlier.cwd), **call}

    assert "RETRIES = 2" in home.hook(payload, host="opencode")
