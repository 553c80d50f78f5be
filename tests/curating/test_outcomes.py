"""A change touches the thing that it names, and its result says what it did."""

import pytest

from cognee_memd.base.errors import UserError
from tests.curating.test_lessons import (
    FRIDAYS,
    PORT,
    RULE,
    STATED,
    both,
    call,
    cli,
    listed,
    say,
    texts,
    ticket_rule,
    write,
)
from tests.curating.test_marks import OBJECTION, POOL, decide, retell
from tests.harness import DECISION, QUESTION

NEVER = "Never deploy on Fridays."


def told(home, method, **params):
    result = call(home, method, **params)
    return [result["message"], *result["also"]]


def test_a_rule_names_the_one_that_it_ends_and_retiring_it_names_what_comes_back(home):
    say(home, FRIDAYS)
    old = listed(home)[FRIDAYS]["id"]
    assert f"No longer in force: “{FRIDAYS}” ({old})." in cli(home, "remember", "--rule", NEVER)
    new = listed(home)[NEVER]["id"]

    still = f"Nothing changed. It is still replaced by “{NEVER}” ({new})."
    assert told(home, "restore", id=old) == [still]
    assert cli(home, "retire", new).splitlines() == [
        f"{new}: Retired. Agents are no longer given it.",
        f"In force again: “{FRIDAYS}” ({old}).",
    ]
    assert told(home, "retire", id=new) == ["Nothing changed. It is still retired."]


def test_a_rule_for_everywhere_names_what_it_ends_in_other_projects(home):
    home.chat(cwd=home.project("blog")).turn(FRIDAYS)
    message, other = told(home, "remember", text=f"In all my projects: {NEVER}", rule=True)
    assert message == "Rule saved. It holds in all projects."
    assert other.startswith(f"No longer in force in blog: “{FRIDAYS}”")


def test_a_turn_names_the_lessons_that_fall_with_it(home):
    turn, decision, rule = both(home)
    message, *also = told(home, "retire", id=turn)
    assert message == "Retired. Agents are told that it no longer holds."
    assert sorted(line.split()[-1] for line in also) == sorted([f"({decision}).", f"({rule})."])
    assert told(home, "restore", id=rule) == ["Brought back. It holds in shop only."]
    assert texts(home) == [RULE] and DECISION not in listed(home)


@pytest.mark.parametrize("kind", ["written", "said", "saved", "choice", "note", "pitfall"])
def test_each_mark_and_its_undo_leave_the_other_marks_and_lessons(home, kind):
    _, choice, said = both(home)
    turn, written = ticket_rule(home)
    id = {
        "written": written,
        "said": said,
        "choice": choice,
        "pitfall": write(home, turn, PORT, "Port 8080 is taken by Grafana.", "pitfall"),
        "saved": call(home, "remember", text="Logs go to stderr.", rule=True)["id"],
        "note": call(home, "remember", text="Staging runs on the blue cluster.")["id"],
    }[kind]

    def statements():
        return {each["id"]: each["statement"] for each in call(home, "lessons")}

    before, words = statements(), "Keep the changelog short."
    for method, params, opening, statement in [
        ("correct", {"text": words}, "Correction saved.", words),
        ("retire", {}, "Retired.", None),
        ("retire", {"retired": False}, "Brought back. It holds", words),
        ("pin", {}, "", words),
        ("pin", {"pinned": False}, "", words),
        ("correct", {"text": ""}, "Correction removed.", before[id]),
        ("correct", {"text": ""}, "Nothing changed.", before[id]),
    ]:
        message, *also = told(home, method, id=id, **params)
        assert message.startswith(opening) and also == [], (method, params)
        assert statements() == {k: v for k, v in (before | {id: statement}).items() if v}


@pytest.mark.parametrize("suffix", ["", "-d"])
def test_a_correction_settles_a_dispute_for_as_long_as_it_is_there(home, suffix):
    id = decide(home)
    chat, _ = retell(home)
    chat.turn(OBJECTION)
    assert told(home, "pin", id=id)[0] == "Pinned. It is still disputed."

    assert "That settles its dispute." in told(home, "correct", id=id + suffix, text=POOL)
    assert call(home, "disputes") == []
    handed = home.chat().prompt(QUESTION)
    assert POOL in handed and "DISPUTED" not in handed

    assert "The dispute is open again." in told(home, "correct", id=id + suffix, text="")
    assert [each["id"] for each in call(home, "disputes")] == [id]


def test_an_accepted_proposal_says_what_it_did(home):
    turn, id = ticket_rule(home)
    with pytest.raises(UserError, match="nothing was changed yet"):
        call(home, "retire", id=turn, as_chat=True)
    said = cli(home, "proposals", "accept", "--all")
    assert (
        said.startswith("Accepted.\nRetired.") and f"No longer in force: “{STATED}” ({id})" in said
    )
    assert texts(home) == []


def test_the_preview_of_forgetting_has_the_repeated_words_and_the_lessons_that_go(home):
    id = decide(home)
    write(home, id, DECISION, "Checkout retries twice.", "decision")
    repeat = "It is two because a third attempt overloaded the test gateway."
    _, copy = retell(home, f"{repeat} Invoices use Inter.")
    preview = call(home, "forget.preview", ids=[id])
    assert [(each["id"], each["repeated"]) for each in preview["copies"]] == [(copy, [repeat])]
    assert [each["statement"] for each in preview["lessons"]] == ["Checkout retries twice."]
    asked = cli(home, "forget", id, input="y\nn\n")
    assert f"“{repeat}”" in asked and "Invoices" not in asked
    assert f"Forgot 1 turn and 1 lesson.\nThose words were cut from 1 turn: {copy}." in asked


def test_forgetting_a_turn_tells_of_the_rule_that_was_said_in_it(home):
    turn, _, rule = both(home)
    assert [each["id"] for each in call(home, "forget.preview", ids=[turn])["lessons"]] == [rule]
    said = ["Forgot 1 turn.", f"The rules in those words went too: {rule}."]
    assert told(home, "forget", ids=[turn]) == said
