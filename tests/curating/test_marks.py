"""Pins, corrections and replacements from the command line, and where they reach."""

import sqlite3
from contextlib import closing

import pytest

from cognee_memd.base.errors import UserError
from cognee_memd.language.credit import credited_ids, without_credit
from cognee_memd.store.retellings import MAX_HEARD
from tests.harness import DECISION, QUESTION, REASON, Home, context_of, wait_for

RETOLD = "It is two because a third attempt overloaded the test gateway."
OBJECTION = "no thats wrong, we binned that"
POOL = "The real cause was the connection pool."
THREE = "We use three checkout retries now, because the gateway was upgraded."


def last_id(home):
    return home.query("SELECT id FROM turns ORDER BY seq DESC")[0][0]


def decide(home):
    home.chat().turn(DECISION, "Noted.")
    return last_id(home)


def retell(home, answer=RETOLD):
    chat = home.chat()
    assert REASON in chat.turn(QUESTION, answer)
    return chat, last_id(home)


def two_turns(home):
    chat = home.chat()
    chat.prompt(DECISION)
    chat.edit("checkout.py", "RETRIES = 3", "RETRIES = 2")
    chat.answer("Set to two.")
    first = last_id(home)
    chat.prompt("that didn't work, the checkout retries still overload the gateway")
    chat.edit("checkout.py", "PAUSE = 0", "PAUSE = 1")
    chat.answer("Added a pause between checkout retries.")
    assert home.call("why", target="checkout.py", cwd=str(home.project()))
    assert len(home.query("SELECT DISTINCT episode FROM outlines")) == 1
    return first, last_id(home)


def test_each_mark_has_a_command_and_an_undo(home):
    id = decide(home)
    for command, field, said in (
        (["pin"], "pinned", "Pinned"),
        (["retire"], "replaced", "Retired. Agents are told that it no longer holds"),
        (["correct", *POOL.split()], "correction", "Correction saved"),
    ):
        assert home.cli(command[0], f"[{id}]", *command[1:]).stdout.startswith(f"{id}: {said}.\n")
        assert home.call("show", id=id)[field]
        assert not home.json(command[0], id, "--undo")[field]
    assert home.cli("correct", id, " ", check=False).returncode == 2


def test_a_note_replaces_a_memory_and_is_handed_over_before_it(home):
    old = decide(home)
    with pytest.raises(UserError, match="no memory has the id"):
        home.call("remember", text=THREE, replaces="missing")
    with pytest.raises(UserError, match="cannot replace its own"):
        home.call("retire", id=old, by=old)
    assert home.status()["stored"]["turns"] == 1

    new = home.json("remember", THREE, "--replaces", old, cwd=home.project())["id"]
    assert home.call("show", id=old)["replaced_by"] == new
    handed = home.chat().prompt(QUESTION)
    assert handed.index(THREE) < handed.index("REPLACED") < handed.index(REASON)


def test_a_mark_holds_for_the_whole_episode_and_any_turn_can_undo_it(home):
    first, second = two_turns(home)
    home.call("pin", id=second)
    home.call("retire", id=second)
    shown = home.call("show", id=first)
    assert shown["pinned"] and shown["replaced"]
    home.call("pin", id=first, pinned=False)
    home.call("retire", id=first, retired=False)
    shown = home.call("show", id=second)
    assert not shown["pinned"] and not shown["replaced"]


@pytest.mark.parametrize("order", [1, -1])
def test_the_newest_correction_wins(home, order):
    older, newer = two_turns(home)[::order]
    home.call("correct", id=older, text="The cause was the checkout proxy. " + "Really. " * 60)
    home.call("correct", id=newer, text=POOL)
    for told in (home.chat().prompt(QUESTION), str(home.call("search", query=QUESTION))):
        assert POOL in told and "proxy" not in told
    assert "proxy" in home.call("correct", id=newer, text="")["correction"]


def test_an_objection_disputes_the_memory_and_the_repetition_is_no_new_reason(home):
    id = decide(home)
    chat, copy = retell(home)
    chat.turn(OBJECTION, "Sorry about that.")

    (dispute,) = home.json("disputes")
    assert (dispute["id"], dispute["words"], dispute["verdict"]) == (id, OBJECTION, "open")
    assert OBJECTION in home.cli("disputes").stdout
    assert not home.query(
        "SELECT 1 FROM outlines JOIN turns ON seq = turn WHERE id = ? AND outline LIKE '%third%'",
        copy,
    )
    handed = home.chat().prompt(QUESTION)
    assert "disputed" in handed.lower() and handed.index(OBJECTION) < handed.index(REASON)
    assert REASON not in context_of(home.chat().fire("SessionStart", source="startup"))

    assert home.json("disputes", "uphold", id)["replaced"]
    assert home.call("show", id=copy)["replaced"] and not home.call("disputes")
    dismissed = home.json("disputes", "dismiss", id)
    assert not dismissed["replaced"] and not dismissed["dispute"]
    assert "disputed" not in home.chat().turn(QUESTION).lower()
    assert home.json("disputes", "reopen", id)["dispute"] == OBJECTION

    home.call("forget", ids=[dispute["by"]])
    assert home.call("disputes", settled=True) == home.files_holding("binned") == []
    with pytest.raises(UserError, match="is not disputed"):
        home.call("disputes.settle", id=id, verdict="upheld")


def test_a_credit_shows_that_an_answer_in_other_words_used_the_memory(home):
    id = decide(home)
    chat, _ = retell(home, f"Staging fell over at three.\n\n`Cognee: retry limit [{id}]`")
    chat.turn("That's not true.", "Sorry.")
    assert [each["id"] for each in home.call("disputes")] == [id]


def test_a_correction_reaches_a_retelling(home):
    id = decide(home)
    _, copy = retell(home)
    assert copy in home.cli("correct", id, POOL).stdout
    assert home.call("show", id=copy)["correction"] == POOL
    assert all(POOL in hit["text"] for hit in home.call("search", query=QUESTION))
    home.call("correct", id=id, text="")
    assert home.call("show", id=copy)["correction"] == ""


def test_a_copy_follows_though_its_chat_was_never_handed_the_memory(home):
    id = decide(home)
    home.chat().turn("go on", f"I looked it up. {RETOLD}")
    copy = last_id(home)
    home.execute("DELETE FROM retellings")
    home.execute("DELETE FROM injections")
    assert home.call("retire", id=id)["retold_in"] == [copy]
    assert home.call("show", id=copy)["replaced"]


def test_new_work_does_not_fall_with_the_memory_that_it_mentions(home):
    id = decide(home)
    chat = home.chat()
    chat.prompt(f"{QUESTION} Raise it to three.")
    chat.edit("checkout.py", "RETRIES = 2", "RETRIES = 3")
    chat.answer(f"{RETOLD} {THREE}")
    work = last_id(home)
    assert home.call("retire", id=id)["retold_in"] == [work]
    assert not home.call("show", id=work)["replaced"]


@pytest.mark.parametrize(
    ("options", "typed", "stays"),
    [(["--yes"], "", True), ([], "y\n", True), ([], "y\nn\n", True), ([], "y\ny\n", False)],
)
def test_forget_takes_the_whole_of_a_retelling_only_if_told(home, options, typed, stays):
    id = decide(home)
    _, copy = retell(home)
    home.chat().turn("Pick the invoice font", "Inter, because its digits are tabular.")
    said = home.cli("forget", id, *options, input=typed).stdout
    assert (f"cut from 1 turn: {copy}.\n" in said) == stays
    assert home.status()["stored"]["turns"] == 1 + stays
    assert not home.files_holding(REASON)


def test_forget_leaves_nothing_in_the_credits_of_other_answers(home):
    id = decide(home)
    for dress in ("`{}`", "**{}**", "{}\n\nAnything else?"):
        credit = dress.format(f"Cognee: {REASON} [{id}]")
        chat = home.chat()
        chat.send("UserPromptSubmit", prompt=QUESTION)
        chat.send("Stop", last_assistant_message=f"Keep it at two.\n\n{credit}")
    home.cli("forget", id, "--yes")
    assert home.status()["stored"]["turns"] == 3
    assert not home.files_holding(REASON)


def test_forget_fails_while_a_reader_keeps_the_text_on_disk(home):
    id = decide(home)
    with closing(sqlite3.connect(home.state.database)) as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM turns").fetchall()
        done = home.cli("forget", id, "--yes", check=False)
    assert done.returncode == 1 and "another program is reading" in done.stdout
    home.cli("stop")
    wait_for(lambda: not home.files_holding(REASON))


@pytest.mark.parametrize(
    "credit",
    [
        "\n\n`Cognee: the gateway [3fa9]`",
        "\n\n**Cognee:** the gateway [3fa9]",
        "\n\n**Cognee**: the gateway [3fa9]",
        "\r\n\r\n> _Cognee: the gateway [3fa9]_\r",
        "\n- Cognee: the gateway [3fa9]",
        " `Cognee: the gateway [3fa9]`",
    ],
)
@pytest.mark.parametrize("after", ["", "\nAnything else?"])
def test_a_credit_is_dropped_however_it_is_dressed(credit, after):
    answer = f"It is two.{credit}{after}"
    assert without_credit(answer).split() == f"It is two.{after}".split()
    assert credited_ids(answer) == ["3fa9"]


@pytest.mark.parametrize(
    "answer",
    ["- Cognee: a [graph](x) store\n- Redis: a cache", "```yaml\nCognee: on\n```", "Ask Cognee: x"],
)
def test_words_about_cognee_are_no_credit(answer):
    assert without_credit(answer) == answer


def test_marks_survive_export_and_import(home, tmp_path):
    id = decide(home)
    chat, copy = retell(home)
    chat.turn(OBJECTION, "Sorry about that.")
    home.call("pin", id=id)
    home.call("correct", id=id, text="It was the proxy.")
    home.call("remember", text=THREE, replaces=id)
    file = tmp_path / "export.jsonl"
    file.write_text(home.cli("export").stdout)

    with Home(tmp_path / "other") as other:
        other.start_forked()
        other.cli("import", file, "--mine")
        assert other.call("disputes", settled=True) == home.call("disputes", settled=True) != []
        for each in (id, copy):
            assert other.call("show", id=each) == home.call("show", id=each)

        home.call("correct", id=id, text=POOL)
        home.call("disputes.settle", id=id, verdict="dismissed")
        (tmp_path / "newer.jsonl").write_text(home.cli("export").stdout)
        for name in ("newer.jsonl", "export.jsonl"):
            other.cli("import", tmp_path / name, "--mine")
            assert other.call("show", id=copy)["correction"] == POOL
            assert other.call("disputes") == []


@pytest.mark.load
def test_a_much_repeated_answer_is_tied_to_its_source_and_not_to_every_telling(home):
    source = decide(home)
    for number in range(4 * MAX_HEARD):
        chat = home.chat()
        chat.send("UserPromptSubmit", prompt=f"{QUESTION} Case {number}.")
        chat.send("Stop", last_assistant_message=f"{RETOLD} That settles case {number}.")
    latest = "SELECT memory FROM retellings WHERE turn = (SELECT max(seq) FROM turns)"

    retold = wait_for(lambda: home.query(latest))

    assert (source,) in map(tuple, retold)
    assert len(retold) <= 2 * MAX_HEARD
