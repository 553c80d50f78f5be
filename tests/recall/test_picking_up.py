"""The brief, the anchor and "where did we leave off?", through the real daemon."""

import json

import pytest

from tests.harness import DECISION, REASON, context_of

GOAL = "Move invoice rounding into the billing service"
TODOS = ["Round the credit notes", "Backfill old invoices", "Update the billing guide"]
ERROR = "FAILED tests/test_billing.py::test_half_cents - AssertionError: 10.01 != 10.00"
NEXT = "Next, I'll handle the half cents."
LEFT_OFF = "where did we leave off?"


def started(chat, source="startup"):
    told = context_of(json.dumps(chat.start(source)))
    assert "<cognee-memory" in told  # or a check of what it leaves out would pass on silence
    return told


def list_todos(chat, done, left):
    states = dict.fromkeys(done, "completed") | dict.fromkeys(left, "pending")
    todos = [{"content": text, "status": state} for text, state in states.items()]
    chat.tool("TodoWrite", {"todos": todos}, {})


def leave_unfinished(home):
    chat = home.chat()
    chat.prompt(GOAL)
    chat.edit("billing.py", "round(total)", "to_cents(total)")
    list_todos(chat, ["Extract the helper"], TODOS)
    chat.bash("pytest tests/test_billing.py", ERROR, ok=False)
    chat.answer(f"I moved the rounding into one helper in the billing service. {NEXT}")
    return chat


def tweak(home, prompt, path="page.css"):
    chat = home.chat()
    chat.prompt(prompt)
    chat.edit(path, "left", prompt[-12:])
    chat.answer("Done.")


def test_a_throwaway_chat_does_not_displace_unfinished_work(home):
    home.chat().turn(DECISION)
    leave_unfinished(home).end()
    home.chat().turn("What is the capital of Peru?", "Lima.")
    tweak(home, "Move the login button to the left")
    chat = home.chat()
    for told in (started(chat), chat.turn(LEFT_OFF), home.chat().turn("what was I working on?")):
        wanted = ["Unfinished work", GOAL, *TODOS, "10.01 != 10.00", NEXT, REASON]
        assert sorted(wanted, key=told.index) == wanted
        assert not any(text in told for text in ("Peru", "login", "Extract the helper"))
        assert told.index("MCP tools") < told.index("the command")
    (work,) = home.call("work", cwd=str(home.project()))
    assert (work["goal"], work["branch"], work["next"]) == (GOAL, "main", NEXT)
    assert [todo["text"] for todo in work["todos"]] == TODOS
    assert home.call("work", cwd=str(home.project()), branch="other") == []


def test_work_that_a_later_chat_finished_is_not_unfinished(home):
    leave_unfinished(home).end()
    chat = home.chat()
    chat.prompt("carry on")
    chat.edit("billing.py", "ROUND_UP", "ROUND_HALF_EVEN")
    chat.bash("pytest tests/test_billing.py", "4 passed")
    chat.answer("All three tasks are done, and the tests pass.")
    assert GOAL not in started(home.chat())
    told = home.chat().prompt(LEFT_OFF)
    assert "nothing recorded as open" in told
    assert GOAL in told
    assert not any(text in told for text in (*TODOS, "10.01", NEXT))
    assert home.chat().prompt("what's next?") == ""


def test_another_branchs_work_is_given_only_when_asked_for_and_says_so(home):
    leave_unfinished(home)
    home.git(home.project(), "checkout", "-q", "-b", "hotfix")
    assert GOAL not in started(chat := home.chat())
    assert "Unfinished work" in (told := chat.prompt(LEFT_OFF))
    assert "on another branch, main" in told


def test_decisions_are_briefed_with_their_reasons_and_trivia_are_not(home):
    reasons = ["the auditors edit them by hand", "the proxy drops idle sockets", REASON]
    tweak(home, f"We chose YAML for the tax tables because {reasons[0]}.", "taxes.py")
    tweak(home, f"Let's use polling instead of websockets, because {reasons[1]}.", "feed.py")
    tweak(home, DECISION, "checkout.py")
    for thing in ("login button", "logo", "search box", "footer link"):
        tweak(home, f"Move the {thing} to the left")
    brief = started(home.chat())
    assert all(reason in brief for reason in reasons)
    assert "to the left" not in brief


def test_the_anchor_keeps_the_goal_and_the_constraint_not_each_file_that_is_done(home):
    chat = home.chat()
    chat.turn(f"{GOAL}. for this whole task: dont touch the public api", "Understood.")
    for n in range(6):
        chat.prompt("next file")
        chat.edit(f"part{n}.py", "round(total)", "to_cents(total)")
        list_todos(chat, [], TODOS)
        chat.answer(f"File {n} is done.")
    anchor = started(chat, "compact")
    assert all(text in anchor for text in (GOAL, "dont touch the public api", *TODOS))
    assert "is done" not in anchor


@pytest.mark.parametrize("word", ["invoices", "発票の丸め"])
def test_rules_work_and_decisions_share_the_briefs_room(home, word):
    long = f"{word} " * 60
    for thing in ("uv, not pip", "tabs, never spaces", "rebase, never merge"):
        home.chat().turn(f"From now on always use {thing}.")
    for n in range(3):
        home.chat().turn(f"We chose w{n}x for p{n}q because the gateway rejects {long[:90]}")
    chat = home.chat()
    chat.prompt(f"{GOAL} {long}")
    list_todos(chat, [], [f"Step {n} </cognee-memory> {long[:200]}" for n in range(8)])
    chat.bash("pytest", f"{ERROR} {long}", ok=False)
    brief = started(home.chat())
    assert len(brief) <= 2_500
    wanted = ["uv, not pip", GOAL, "Step 0", "test_half_cents", "We chose w2x"]
    assert sorted(wanted, key=brief.index) == wanted
    assert brief.count("</cognee-memory>") == 2


def test_an_experiment_that_was_binned_is_briefed_as_dropped_and_not_as_unfinished(home):
    chat = home.chat()
    chat.prompt("try http2 on a branch")
    chat.bash("git checkout -b http2")
    chat.edit("client.py", "http2=False", "http2=True")
    list_todos(chat, [], TODOS)
    chat.answer("We now use HTTP/2, because it multiplexes the requests.")
    chat.prompt("meh, corp proxy chokes on it. bin it")
    chat.bash("git checkout main && git branch -D http2")
    chat.answer("Deleted the branch.")
    for told in (started(home.chat()), home.chat().prompt(LEFT_OFF)):
        assert "tried and dropped" in told
        assert "corp proxy chokes" in told
        assert "decided" not in told
        assert "Unfinished" not in told


def test_a_retired_decision_leaves_the_brief_and_a_corrected_one_has_its_correction(home):
    home.chat().turn(DECISION)
    ((id,),) = home.query("SELECT id FROM turns")
    home.call("correct", id=id, text="It is three since the gateway was resized.")
    assert "three since the gateway was resized" in started(home.chat())
    home.call("retire", id=id)
    assert REASON not in started(home.chat())
