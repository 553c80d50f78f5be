"""A lesson has an id of its own, and a mark on it touches nothing else."""

import gzip
import json
import re
from pathlib import Path

import pytest

from cognee_memd.base.errors import UserError
from tests.harness import DECISION, QUESTION, REASON, wait_for

RULE = "Always use uv, never pip."
FRIDAYS, TUESDAYS = "Always deploy on Fridays.", "Always deploy on Tuesdays."
TICKET = "msg needs the ticket in front or jenkins bounces it"
STATED = "Start each commit message with the ticket, or Jenkins bounces it."
PORT = "8080 is taken by my grafana"
RETOLD = "It is two because a third attempt overloaded the test gateway."


def call(home, method, **params):
    return home.call(method, cwd=str(home.project()), **params)


def cli(home, *arguments, **options):
    return home.cli(*arguments, cwd=home.project(), **options).stdout


def say(home, prompt, answer="Done."):
    chat = home.chat()
    chat.turn(prompt, answer)
    return call(home, "session.turns", session=chat.name)[-1]


def write(home, turn, words, statement, kind="rule", **fields):
    quotes = [{"turn": turn, "speaker": "user", "text": words}]
    lesson = {"id": "L1", "kind": kind, "statement": statement, "quotes": quotes, "weight": 3}
    file = home.path / "reply.jsonl"
    file.write_text(json.dumps(lesson | fields))
    cli(home, "learn", "--submit", file)
    return listed(home, all=True)[statement]["id"]


def ticket_rule(home, **fields):
    turn = say(home, f"{TICKET}. Also {PORT}.")
    return turn, write(home, turn, TICKET, STATED, **fields)


def listed(home, **params):
    return {each["statement"]: each for each in call(home, "lessons", **params)}


def texts(home):
    return [rule["text"] for rule in call(home, "rules") if rule["state"] == "in force"]


def brief(home):
    return json.dumps(home.chat().start())


def both(home):
    turn = say(home, f"{DECISION} {RULE}")
    [decision], [rule] = call(home, "decisions"), call(home, "rules")
    return turn, decision["id"], rule["id"]


def test_a_written_rule_is_in_every_view_as_a_models(home):
    turn, id = ticket_rule(home)

    [rule] = call(home, "rules")
    assert (rule["id"], rule["text"], rule["memory"]) == (id, STATED, turn)
    assert [each["id"] for each in call(home, "browse.project")["lessons"]] == [id]
    assert listed(home)[STATED]["quotes"] == [{"turn": turn, "speaker": "user", "text": TICKET}]
    for view in (["lessons"], ["rules"], ["show", id]):
        assert re.search("written by|from an agent", cli(home, *view))
    call(home, "pin", id=id)
    shown = cli(home, "show", id)
    assert TICKET in shown
    assert f"pinned: {STATED}" in shown


def test_marks_touch_one_lesson_and_each_can_be_undone(home):
    turn, id = ticket_rule(home, reason="Jenkins bounces it")
    write(home, turn, PORT, "Port 8080 is taken by Grafana.", "pitfall")
    before = listed(home)

    assert call(home, "retire", id=id)["replaced"]
    assert list(listed(home)) == ["Port 8080 is taken by Grafana."]
    assert not call(home, "show", id=turn)["replaced"]
    assert "ticket" not in brief(home)
    call(home, "retire", id=id, retired=False)
    assert call(home, "correct", id=id, text="End each message with the ticket.")["correction"]
    assert texts(home) == ["End each message with the ticket."]
    assert "in front" not in home.chat().prompt("Why does jenkins bounce the msg with no ticket?")
    call(home, "correct", id=id, text="")
    assert call(home, "pin", id=id)["pinned"]
    call(home, "pin", id=id, pinned=False)

    assert listed(home) == before


def test_a_lesson_stands_in_for_codes_rule_and_takes_its_marks(home):
    turn = say(home, RULE)
    [old] = call(home, "rules")
    id = write(home, turn, RULE, "Use uv and never pip.")

    assert texts(home) == ["Use uv and never pip."]
    assert call(home, "retire", id=old["id"])["id"] == id
    assert texts(home) == []
    assert call(home, "rules.decide", id=old["id"], confirm=True)["state"] == "in force"


def test_a_lesson_replaces_codes_rule_which_forgetting_brings_back_as_a_suggestion(home):
    say(home, RULE)
    [old] = call(home, "rules")
    turn = say(home, "we moved from uv to poetry last week")
    id = write(home, turn, "we moved from uv to poetry", "Use poetry, not uv.", replaces=old["id"])
    assert texts(home) == ["Use poetry, not uv."]
    assert listed(home, all=True)[RULE]["replaced_by"] == id

    call(home, "forget", ids=[turn])

    assert [(r["text"], r["state"]) for r in call(home, "rules")] == [(RULE, "suggested")]


def test_forgetting_a_turn_deletes_every_version_of_its_lessons(home):
    _, old = ticket_rule(home)
    words, new = "ticket goes at the end of the msg now", "Put the ticket at the message's end."
    turn = say(home, words)
    id = write(home, turn, words, new, replaces=old)
    call(home, "correct", id=id, text="Put the ticket in a trailer line.")

    assert "Forgot 1 turn and 1 lesson." in cli(home, "forget", turn, "--yes")

    assert [home.files_holding(text) for text in (words, new, "in a trailer line")] == [[]] * 3
    assert [(r["id"], r["state"]) for r in call(home, "rules", all=True)] == [(old, "suggested")]


def test_forgetting_a_lesson_leaves_the_rest_of_its_turn(home):
    turn, id = ticket_rule(home)
    write(home, turn, PORT, "Port 8080 is taken by Grafana.", "pitfall")

    assert "Forget 1 lesson for good?" in cli(home, "forget", id, input="y\n")

    assert list(listed(home, all=True)) == ["Port 8080 is taken by Grafana."]
    assert home.files_holding(TICKET) == home.files_holding(STATED) == []
    assert PORT in call(home, "show", id=turn)["prompt"]
    with pytest.raises(UserError, match="forgotten"):
        call(home, "show", id=id)


def test_a_lesson_falls_with_its_turn(home):
    turn, _ = ticket_rule(home)
    call(home, "retire", id=turn)
    assert texts(home) == []
    call(home, "retire", id=turn, retired=False)
    assert texts(home) == [STATED]


def test_a_lesson_whose_files_are_gone_is_labelled(home):
    file = home.project() / "ports.toml"
    file.write_text("")
    turn = say(home, f"{PORT}, see ports.toml")
    write(home, turn, PORT, "Port 8080 is taken by Grafana.", "pitfall", files=["ports.toml"])
    assert "Grafana" in cli(home, "lessons", "--markdown")
    file.unlink()
    assert "its files are gone" in cli(home, "lessons")
    assert "Grafana" not in cli(home, "lessons", "--markdown")


def test_a_note_replaces_a_written_rule(home):
    _, id = ticket_rule(home)
    note = call(home, "remember", text="Never put a ticket in a message.", replaces=id)
    assert texts(home) == ["Never put a ticket in a message."]
    assert listed(home, all=True)[STATED]["replaced_by"] == note["id"]


def test_an_agents_mark_on_a_lesson_waits_for_the_user(home):
    _, id = ticket_rule(home)
    with pytest.raises(UserError, match="nothing was changed yet"):
        call(home, "retire", id=id, as_chat=True)
    [proposal] = call(home, "proposals")
    assert (proposal["about"], texts(home)) == (STATED, [STATED])
    call(home, "proposals.settle", ids=[proposal["id"]], accept=True)
    assert texts(home) == []


def test_a_written_decision_is_listed_in_place_of_its_episode(home):
    turn = say(home, DECISION)
    id = write(home, turn, DECISION, "Checkout retries twice.", "decision", reason=REASON)

    assert [(d["id"], d["decision_reason"]) for d in call(home, "decisions")] == [(id, REASON)]
    assert [each["id"] for each in call(home, "browse.project")["lessons"]] == [id]
    call(home, "retire", id=id)
    assert call(home, "decisions") == []
    assert call(home, "show", id=turn)["standing"]["state"] == "retired"


@pytest.mark.parametrize("method", ["retire", "forget"])
@pytest.mark.parametrize("goes", ["decision", "rule"])
def test_of_a_decision_and_a_rule_in_one_prompt_the_other_stays(home, method, goes):
    _, decision, rule = both(home)
    id = decision if goes == "decision" else rule

    call(home, method, **{"id": id} if method == "retire" else {"ids": [id]})

    assert texts(home) == [RULE] * (goes == "decision")
    assert len(call(home, "decisions")) == (goes == "rule")
    if goes == "rule":
        handed = home.chat().prompt(QUESTION)
        assert REASON in handed
        assert "never pip" not in handed
    if method == "retire":
        call(home, "retire", id=id, retired=False)
        assert (texts(home), len(call(home, "decisions"))) == ([RULE], 1)


def test_a_rule_of_a_retired_turn_can_be_put_in_force_alone(home):
    turn, _, rule = both(home)
    call(home, "retire", id=turn)
    assert call(home, "rules.decide", id=rule, confirm=True)["state"] == "in force"
    assert (texts(home), call(home, "decisions")) == ([RULE], [])


def test_a_correction_by_the_turns_id_reaches_its_rule(home):
    turn = say(home, FRIDAYS)
    call(home, "correct", id=turn, text=TUESDAYS)
    assert texts(home) == [TUESDAYS]
    assert "Fridays" not in brief(home)
    call(home, "correct", id=turn, text="")
    assert texts(home) == [FRIDAYS]


def test_a_correction_of_the_decision_leaves_the_rule_beside_it(home):
    turn, *_ = both(home)
    call(home, "correct", id=turn, text="The checkout retries are three now.")
    assert texts(home) == [RULE]


def test_a_correction_or_an_undo_on_a_retelling_reaches_the_original(home):
    turn = say(home, DECISION)
    copy = say(home, QUESTION, RETOLD)

    call(home, "correct", id=copy, text="It is three now.")
    assert call(home, "show", id=turn)["correction"] == "It is three now."
    call(home, "correct", id=copy, text="")
    assert call(home, "show", id=turn)["correction"] == ""
    call(home, "retire", id=turn)
    assert not call(home, "retire", id=copy, retired=False)["replaced"]
    assert not call(home, "show", id=turn)["replaced"]


def test_choices_and_notes_are_lessons_and_their_text_stays_text(home):
    turn = say(home, DECISION)
    text = "# See <script> and [this](http://x) or @secrets.md\n## in `a<b>`"
    note = call(home, "remember", text=text)["id"]

    found = listed(home)
    assert (found[text]["id"], found[text]["writer"]) == (note, "user")
    assert found[DECISION]["id"] != turn
    assert call(home, "show", id=found[DECISION]["id"])["lesson"]["statement"] == DECISION
    escaped = r"- \# See \<script> and \[this\](http://x) or \@secrets.md ## in `a<b>`"
    assert escaped in cli(home, "lessons", "--markdown").splitlines()


def test_the_ids_of_the_last_release_resolve_with_their_marks(cold_home):
    home, samples = cold_home, Path(__file__).parents[1] / "store/format-2"
    home.state.create()
    home.state.database.write_bytes(gzip.decompress((samples / "memd.db.gz").read_bytes()))
    marks = home.query("SELECT id, pinned, replaced, correction FROM turns")
    rules = [id for (id,) in home.query("SELECT id FROM statements")]
    assert rules
    assert any(any(each[1:]) for each in marks)
    home.start()
    wait_for(lambda: not home.status()["deriving"]["waiting"])

    for id, *held in marks:
        shown = home.call("show", id=id)
        now = [shown[name] for name in ("pinned", "replaced", "correction")]
        assert all(old == new for old, new in zip(held, now, strict=True) if old)
    for id in rules:
        assert home.call("show", id=id)["lesson"]["kind"] == "rule"
        assert home.call("retire", id=id)["replaced"]


def test_a_command_that_chats_keep_running_can_be_marked_and_forgotten(home):
    for _ in range(3):
        chat = home.chat()
        chat.prompt("fix the totals")
        chat.bash("uv run pytest", "3 passed")
        chat.answer("Fixed.")
    [id] = [each["id"] for each in listed(home).values()]

    call(home, "retire", id=id)
    assert listed(home) == {}
    call(home, "retire", id=id, retired=False)
    assert [each["id"] for each in listed(home).values()] == [id]
    call(home, "forget", ids=[id])
    assert listed(home, all=True) == {}


def test_a_yes_to_a_suggestion_ends_the_confirmed_rule_that_it_replaces(home):
    _, old = ticket_rule(home)
    call(home, "pin", id=old)
    words, new = "ticket goes at the end of the msg now", "Put the ticket at the message's end."
    id = write(home, say(home, words), words, new, replaces=old)
    assert texts(home) == [STATED]

    call(home, "rules.decide", id=id, confirm=True)
    assert texts(home) == [new]
    call(home, "pin", id=id, pinned=False)
    assert texts(home) == [STATED]


def test_a_lesson_that_the_user_saved_is_listed_once_and_forgotten_whole(home):
    text = "The staging proxy drops idle sockets after a minute."
    id = call(home, "remember", text=text, kind="pitfall", reason="a load balancer setting")["id"]
    assert [each["id"] for each in listed(home).values()] == [id]
    call(home, "forget", ids=[id])
    assert (listed(home, all=True), home.files_holding("a load balancer setting")) == ({}, [])


def test_a_choice_takes_each_mark_by_its_own_id_and_an_undo_reaches_its_turns(home):
    turn, id, _ = both(home)

    call(home, "pin", id=id)
    call(home, "correct", id=id, text="Checkout retries three times.")
    [shown] = call(home, "decisions")
    assert (shown["pinned"], shown["correction"]) == (True, "Checkout retries three times.")
    assert ("three times" in brief(home), texts(home)) == (True, [RULE])

    call(home, "correct", id=id, text="")
    call(home, "pin", id=id, pinned=False)
    call(home, "retire", id=turn)
    call(home, "retire", id=id, retired=False)
    [shown] = call(home, "decisions")
    assert (shown["pinned"], shown["correction"]) == (False, "")


def test_the_guard_drops_a_rule_whose_lesson_is_retired(home):
    def is_warned():
        chat = home.chat()
        chat.prompt("add a dependency")
        pip = {"tool_name": "Bash", "tool_input": {"command": "pip install rich"}}
        return "never pip" in chat.fire("PreToolUse", **pip) + chat.bash("pip install rich")

    id = write(home, say(home, RULE), RULE, "Use uv and never pip.")
    assert is_warned()
    call(home, "retire", id=id)
    assert not is_warned()
