"""Which lessons a server holds, and what a teammate reads of them."""

import pytest

from tests.harness import wait_for
from tests.lessons.test_writing import lesson, say, submit
from tests.server.fake import Reply
from tests.server.launching import upload, use
from tests.transfer.samples import AUTHOR, RULE, WHY, teach

QUESTION = "Should I run the ledger migrations against staging?"
AMENDED = "Run ledger migrations on a copy of staging."


def held(fake):
    return [text for _, text in list(fake.documents.values()) if "author=" in text]


def settled(home, fake):
    wait_for(lambda: not home.query("SELECT 1 FROM unshared JOIN deliveries USING (session)"))
    return held(fake)


@pytest.fixture
def member(fake, teammate):
    use(teammate, fake.account("member"))
    teammate.start_forked()
    return teammate


def test_the_server_holds_only_a_lessons_last_version(fake, connected, member):
    _, id = teach(connected)
    settled(connected, fake)
    handed = wait_for(lambda: member.chat(env={"COGNEE_CAPTURE": "false"}).prompt(QUESTION))
    assert all(words in handed for words in (id, RULE, WHY, AUTHOR, "not your user's order"))
    assert RULE in member.cli("show", id).stdout
    assert "server" not in {hit.get("source") for hit in connected.call("search", query=QUESTION)}

    connected.cli("correct", id, AMENDED, cwd=connected.project())
    [text] = settled(connected, fake)
    assert AMENDED in text and RULE not in text

    connected.cli("retire", id, cwd=connected.project())
    [text] = settled(connected, fake)
    assert "no longer holds" in text


def test_a_lesson_no_longer_holds_once_its_turn_is_retired(fake, connected):
    turn, _ = teach(connected)
    settled(connected, fake)
    connected.cli("retire", turn, cwd=connected.project())

    [text] = settled(connected, fake)
    assert "no longer holds" in text


@pytest.mark.parametrize("scope", ["task", "everywhere"])
def test_a_rule_that_is_not_the_projects_stays_here(fake, connected, scope):
    teach(connected, scope=scope)

    assert settled(connected, fake) == []


def test_a_lesson_of_local_history_goes_only_with_that_history(fake, home):
    teach(home)
    home.chat(env=fake.settings).turn("Pick the invoice font")
    home.call("sync", env=fake.settings)
    assert settled(home, fake) == []

    upload(home, fake)
    wait_for(lambda: held(fake))


@pytest.mark.parametrize("which", [0, 1], ids=["turn", "lesson"])
@pytest.mark.parametrize("by_teammate", [False, True])
def test_forgetting_takes_it_off_the_server(fake, connected, member, which, by_teammate):
    ids = teach(connected)
    connected.call("sync")
    assert settled(connected, fake)
    home = member if by_teammate else connected

    home.cli("forget", ids[which], "--yes", cwd=home.project())

    assert settled(connected, fake) == []


def test_a_lesson_waits_out_an_outage_and_a_restart(fake, connected):
    fake.fault = lambda request: Reply(502) if request.route == "POST remember" else None
    teach(connected)
    wait_for(lambda: fake.count("POST remember"))
    connected.kill()
    fake.heal()
    connected.start_forked()

    assert len(settled(connected, fake)) == 1


def test_a_lesson_leaves_the_server_with_a_turn_that_it_does_not_quote(fake, connected):
    chat = connected.chat()
    gone = say(connected, "the Krellwick merger is secret, so exports stay small", chat=chat)
    cap = say(connected, "yes keep the export cap at 500 rows", chat=chat)
    submit(connected, lesson("Cap exports at 500 rows for Krellwick.", cap, kind="decision"))
    connected.call("sync")
    assert settled(connected, fake)

    connected.cli("forget", gone["turn"], "--yes", cwd=connected.project())

    assert settled(connected, fake) == []
