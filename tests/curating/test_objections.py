"""Which replies to an answer dispute the memory that it used."""

import pytest

from cognee_memd.store import curate, injections, sessions, turns
from cognee_memd.store.injections import Injected, Injection
from tests.harness import DECISION, QUESTION
from tests.recall.memory import Memory, edit
from tests.store.deriving import derive_again

RETOLD = "It is two because a third attempt overloaded the test gateway."


@pytest.fixture
def disputes(tmp_path):
    memory = Memory(tmp_path / "db")

    def reply(words, *steps, answer=RETOLD):
        decided = memory.add(DECISION)
        asked = memory.add(QUESTION, *steps, answer=answer, session="later")
        chat = sessions.named(memory.db, "later")[0].seq
        handed = Injected(decided, turns.load(memory.db, [decided])[0].id, 1, "full", "")
        injections.record(memory.db, Injection(0, chat, asked, 0, "prompt", 0, [handed]), [])
        derive_again(memory.db, asked)
        memory.add(words, session="later")
        return [each.memory for each in curate.objections(memory.db, "d")] == [decided]

    yield reply
    memory.db.close()


@pytest.mark.parametrize(
    "words",
    [
        "No, that's wrong.",
        "NO THATS NOT RIGHT",
        "nah we tore that out in march",
        "Incorrect. We use a queue.",
        "Actually that’s not true, we raised it to five last month",
        "that's wrong, the gateway copes fine with a third attempt",
        "Nein, das stimmt nicht.",
    ],
)
def test_an_objection(disputes, words):
    assert disputes(words)


@pytest.mark.parametrize(
    "words",
    [
        "thanks, that's right",
        "is that still right?",
        "no, leave it at two",
        "nope, raise the retries to three",
        "no that's wrong, the tests still fail",
        "that's wrong, the login button should be on the left",
    ],
)
def test_no_objection(disputes, words):
    assert not disputes(words)


def test_after_an_edit_only_words_about_the_past_object_to_the_memory(disputes):
    assert disputes("no thats wrong, we binned that", edit("a.py", "x", "y"))


def test_a_bare_complaint_after_an_edit_is_about_the_edit(disputes):
    assert not disputes("no, that's wrong", edit("a.py", "x", "y"))


def test_an_objection_to_another_part_of_the_answer(disputes):
    answer = f"{RETOLD} Separately, the invoice font is Inter in all templates."
    assert not disputes("that's not true, we dropped the Inter font", answer=answer)


def test_an_answer_that_did_not_use_the_memory(disputes):
    assert not disputes("no, that's wrong", answer="The checkout retry limit is a default.")
