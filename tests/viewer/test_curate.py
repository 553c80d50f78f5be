"""Pins, corrections and replacements, and what they do to recall."""

import pytest

from cognee_memd.base.errors import UserError
from tests.harness import QUESTION, REASON, context_of, wait_for
from tests.server.fake import FakeServer
from tests.server.launching import use
from tests.viewer import scenes

CORRECTION = "The real cause was the connection pool."


def found(home, query):
    return [each["id"] for each in home.call("search", query=query)]


def marked(home):
    return [turn["id"] for turn in home.call("browse.marked")["items"]]


def test_a_correction_is_searchable_comes_before_the_record_and_can_be_undone(home, decided):
    assert home.call("correct", id=decided, text=f" {CORRECTION}\n")["correction"] == CORRECTION
    assert found(home, "connection pool") == marked(home) == [decided]
    handed = home.chat().prompt(QUESTION)
    assert handed.index(CORRECTION) < handed.index(REASON)

    home.call("correct", id=decided, text="")
    assert found(home, "connection pool") == marked(home) == []
    assert CORRECTION not in home.chat().prompt(QUESTION)


def test_a_correction_is_redacted_by_the_rules_of_its_turns_repository(home, decided):
    rules = home.project() / ".cognee-memd.conf"
    rules.write_text("COGNEE_CAPTURE_REDACT_PATTERNS=ACME-[0-9]+\n")
    secret = "gh" + "p_" + "x7Kq" * 9
    home.call("correct", id=decided, text=f"Use {secret} for ACME-4417 <private>ssh</private>")
    assert home.call("show", id=decided)["correction"].startswith("Use ")
    assert home.files_holding(secret) == home.files_holding("ACME-4417") == []

    with pytest.raises(UserError, match="REDACT_PATTERNS"):
        home.call("correct", {"COGNEE_CAPTURE_REDACT_PATTERNS": "("}, id=decided, text="Other")


@pytest.mark.parametrize("text", ["x" * 2_001, "<cognee-memory>x</cognee-memory>"], ids=range(2))
def test_a_correction_that_cannot_be_kept_leaves_the_old_one(home, decided, text):
    home.call("correct", id=decided, text=CORRECTION)
    with pytest.raises(UserError, match="correction"):
        home.call("correct", id=decided, text=text)
    assert home.call("show", id=decided)["correction"] == CORRECTION


def test_a_replaced_memory_is_labelled_until_it_holds_again(home, decided):
    assert home.call("mark_replaced", id=decided)["replaced"]
    assert "RETIRED" in home.chat().prompt(QUESTION)
    home.call("mark_replaced", id=decided, replaced=False)
    handed = home.chat().prompt(QUESTION)
    assert REASON in handed and "RETIRED" not in handed


def test_a_pinned_memory_opens_each_session(home):
    chat = home.chat("two")
    chat.turn("Where does staging run?", "On the blue cluster.")
    home.chat().turn("Tidy the changelog")
    (id,) = scenes.ids(home, "two")
    for pinned in (True, False):
        home.call("pin", id=id, pinned=pinned)
        assert (id in context_of(home.chat().fire("SessionStart", source="startup"))) == pinned


@pytest.mark.parametrize("method", ["pin", "correct", "mark_replaced"])
def test_an_unknown_id_is_an_error(lived_in, method):
    with pytest.raises(UserError, match="no memory has the id"):
        lived_in.call(method, id="missing", text="x")


def test_a_correction_to_a_finished_session_reaches_the_servers_graph_once(cold_home):
    with FakeServer() as server:
        use(cold_home, server.settings)
        cold_home.start()
        scenes.checkout(cold_home)
        wait_for(lambda: scenes.CAUSE in server.graph())
        for _ in range(2):
            cold_home.call("correct", id=scenes.ids(cold_home, "checkout")[1], text=CORRECTION)
        wait_for(lambda: CORRECTION in server.graph() and not cold_home.status()["sync_queue"])
        assert cold_home.status()["syncs"]["manual"] == 1
        assert server.graph().count(CORRECTION) == 2  # once with each turn of the episode
