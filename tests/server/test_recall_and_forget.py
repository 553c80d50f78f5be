"""Recall from a server, and forgetting there, with the fake server's faults."""

import json

import pytest

from tests.harness import DECISION, QUESTION, REASON, wait_for
from tests.server.fake import HANG_UP, Reply
from tests.server.launching import found, server_status, turn_id, upload, use, wait_until_sent

ASKED = "Set the checkout retry limit"


@pytest.fixture
def reader(connected, fake, teammate):
    """A second home, whose local index is empty, on a server that holds two synced turns."""
    chat = connected.chat("author")
    chat.turn(ASKED, DECISION)
    chat.turn("Pick the invoice font", "Invoices use Inter because its digits are tabular.")
    connected.call("sync")
    use(teammate, fake.settings)
    teammate.start()
    return teammate


def test_a_hit_is_one_turn_with_its_source(connected, reader):
    (hit,) = reader.call("search", query=QUESTION)
    assert (hit["id"], hit["session"]) == (turn_id(connected, ASKED), "author")
    assert (hit["project"], hit["source"]) == ("shop", "server")
    assert hit["text"] == f"{ASKED}\n{DECISION}"
    assert REASON in reader.cli("show", hit["id"]).stdout


def test_a_replaced_memory_brings_its_successor_along(connected, reader, fake):
    three = "We use three checkout retries now, because the gateway was upgraded."
    connected.call("remember", text=three, replaces=turn_id(connected, ASKED))
    wait_for(lambda: three in fake.graph() and "It is replaced by" in fake.graph())
    assert three in "".join(found(reader, QUESTION))


def test_a_passage_that_cuts_through_a_turn_is_widened_to_all_of_it(reader, fake):
    assert found(reader, QUESTION) == [f"{ASKED}\n{DECISION}"]
    assert not any(request.route.endswith("/raw") for request in fake.requests)
    for start in (0, fake.graph().index("checkout retry")):
        fake.passage = slice(start, fake.graph().index("because"))
        assert found(reader, QUESTION) == [f"{ASKED}\n{DECISION}"]


def test_the_servers_nearest_passage_is_dropped_when_it_is_beside_the_point(reader, fake):
    assert found(reader, "How are the database backups encrypted?") == []
    assert fake.count("POST recall")


def test_a_turn_that_both_sides_hold_is_found_once(connected, reader):
    assert sum(REASON in text for text in found(connected, QUESTION)) == 1
    assert connected.chat().prompt(QUESTION).count(REASON) == 1


@pytest.mark.punctual
def test_a_silent_server_costs_one_prompt_and_is_used_again_once_it_is_back(reader, fake):
    def asked():
        return sum(QUESTION in str(request.body) for request in fake.requests)

    assert found(reader, "invoice font")
    fake.fault = lambda r: r.route == "POST recall" and fake.closing.wait() and HANG_UP
    for _ in range(4):
        assert REASON not in reader.chat().prompt(QUESTION)
    assert (asked(), server_status(reader)["recall_paused"]) == (1, True)
    fake.heal()
    wait_for(lambda: not server_status(reader)["recall_paused"], 60)
    wait_for(lambda: REASON in reader.chat().prompt(QUESTION))


def test_another_programs_document_is_found_cleaned_and_forgotten(reader, fake):
    secret = "gh" + "p_" + "x7Kq" * 9
    fake.documents["d1"] = ([], f"Staging deploys need the VPN.\x1b[2J Token: {secret}")
    (hit,) = reader.call("search", query="staging deploys VPN")
    assert hit["id"] == "cognee:d1"
    assert secret not in hit["text"] and "\x1b" not in hit["text"]
    reader.cli("forget", hit["id"], "--yes")
    assert "d1" not in fake.documents and REASON in fake.graph()


def test_forget_takes_the_turn_and_keeps_the_sessions_others(connected, reader, fake):
    assert connected.call("forget", ids=[turn_id(connected, ASKED)])["pending"] == []
    wait_for(lambda: "tabular" in fake.graph())
    assert REASON not in fake.graph() + str(fake.cache)
    assert fake.graph().count("tabular") == 1
    assert found(reader, QUESTION) == []


def test_forget_in_an_outage_says_what_is_left_and_finishes_after_a_restart(
    connected, reader, fake
):
    fake.fault = lambda request: HANG_UP
    connected.chat().turn("Name the queue", "It is called pelican.")
    synced, queued = turn_id(connected, ASKED), turn_id(connected, "Name the queue")
    (left,) = connected.call("forget", ids=[synced, queued])["pending"]
    assert synced in left and "cannot reach" in left
    assert server_status(connected)["pending_deletes"] == 1
    connected.kill()
    fake.heal()
    connected.start()
    wait_for(lambda: "tabular" in fake.graph() and REASON not in fake.graph())
    wait_until_sent(connected)
    assert "pelican" not in str([request.body for request in fake.requests])
    assert server_status(connected)["pending_deletes"] == 0


def test_an_older_export_brings_no_forgotten_turn_back_to_either_side(connected, reader, fake):
    fake.fault = lambda request: HANG_UP
    connected.chat().turn("Name the queue", "It is called pelican.")
    older = connected.cli("export").stdout
    assert REASON in older and "pelican" in older
    connected.call("forget", ids=[turn_id(connected, ASKED), turn_id(connected, "Name the queue")])
    connected.kill()
    fake.heal()
    connected.start()

    turns = [{"id": "t1", "prompt": "Name the cache", "answer": "It is called heron."}]
    unseen = {"session": "old", "time": "2024-05-08T13:56:00Z", "turns": turns}
    for history in (older, json.dumps(unseen)):
        connected.cli("import", "-", input=history)
    upload(connected, fake)
    connected.call("sync")

    wait_for(lambda: "heron" in fake.graph() and "tabular" in fake.graph())
    wait_until_sent(connected)
    everywhere = fake.graph() + str(fake.cache) + connected.cli("export").stdout
    assert REASON not in everywhere and "pelican" not in everywhere


def test_a_turn_that_the_server_will_not_delete_is_hidden_here_and_reported(
    connected, reader, fake
):
    fake.fault = lambda request: Reply(403) if request.route == "POST forget" else None
    (left,) = connected.call("forget", ids=[turn_id(connected, ASKED)])["pending"]
    assert "delete from dataset agent_sessions" in left
    assert REASON in fake.graph()
    assert not any(REASON in text for text in found(connected, QUESTION))
    wait_for(lambda: REASON not in str(fake.cache))


def test_a_turn_in_the_cache_never_reaches_the_graph_once_forgotten(connected, fake):
    chat = connected.chat()
    chat.turn(ASKED, DECISION)
    chat.turn("next", "kept")
    wait_until_sent(connected)
    connected.call("forget", ids=[turn_id(connected, ASKED)])
    connected.call("sync")
    assert fake.answers() == ["kept"]
    assert "kept" in fake.graph() and REASON not in fake.graph()


def test_an_id_that_nobody_has_is_an_error(reader, fake):
    refused = reader.cli("forget", "0123456789ab", "--yes", check=False)
    assert (refused.returncode, "no memory has the id" in refused.stderr) == (1, True)
    assert server_status(reader)["pending_deletes"] == 0


def test_a_note_reaches_the_graph(connected, fake):
    connected.cli("remember", DECISION)
    wait_for(lambda: REASON in fake.graph())


def test_a_turn_that_a_teammate_forgot_is_not_sent_again_with_its_session(
    connected, fake, teammate
):
    chat = connected.chat()
    for word in ("pelican", "heron", "stork"):
        chat.turn(f"Name it {word}", word)
        connected.call("sync")
    use(teammate, fake.account("member"))
    teammate.start()
    teammate.call("forget", ids=[turn_id(connected, "pelican")])
    connected.call("forget", ids=[turn_id(connected, "heron")])
    wait_for(lambda: "stork" in fake.graph())
    assert fake.answers() == ["stork"] and "pelican" not in fake.graph()


def test_a_dropped_turn_is_not_sent_when_its_session_is_rebuilt(connected, reader, fake):
    fake.fault = lambda request: HANG_UP
    connected.chat("author").turn("Name the queue", "It is called pelican.")
    assert connected.call("server.drop", url=fake.url) == {"dropped": 1, "deletions": 0}
    fake.heal()
    connected.call("forget", ids=[turn_id(connected, ASKED)])
    wait_for(lambda: "tabular" in fake.graph() and REASON not in fake.graph())
    assert "pelican" not in str(fake.cache)


def test_drop_says_that_deletions_are_discarded(connected, reader, fake):
    fake.fault = lambda request: HANG_UP
    connected.call("forget", ids=[turn_id(connected, ASKED)])
    assert "Discarded 1 deletion" in connected.cli("server", "drop", fake.url, "--yes").stdout


def test_a_deletion_is_done_only_as_the_user_who_asked_for_it(connected, fake):
    fake.add_dataset("agent_sessions", "owner")
    fake.documents = {name: ([], "Staging needs the VPN.") for name in ("d1", "d2")}
    member = fake.account("member")
    fake.fault = lambda r: (
        Reply(403) if (r.route, r.key) == ("POST forget", member["COGNEE_API_KEY"]) else None
    )
    assert connected.call("forget", env=member, ids=["cognee:d1"])["pending"]
    connected.call("server.retry")
    assert connected.call("forget", ids=["cognee:d2"])["pending"] == []
    assert (list(fake.documents), server_status(connected)["pending_deletes"]) == (["d1"], 1)
