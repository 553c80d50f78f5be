"""Writes reach the server in order and once, whatever it does."""

import json
import math
import threading
import time
import uuid

import pytest

from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.outbox.courier import backoff_after
from tests.capture.test_sayings import say_everything
from tests.harness import DECISION, QUESTION, REASON, wait_for
from tests.server.fake import HANG_UP, Reply, answer_of
from tests.server.launching import (
    server_status,
    turn_id,
    upload,
    use,
    wait_for_problem,
    wait_until_sent,
)


def answers(count):
    return [f"answer {number}" for number in range(1, count + 1)]


def talk(chat, count):
    for answer in answers(count):
        chat.prompt_id = str(uuid.uuid4())
        chat.send("UserPromptSubmit", prompt="next")
        chat.send("Stop", last_assistant_message=answer)


def import_history(home, entries):
    """Turns of 49 tool calls and an answer, which makes 50 entries."""
    tools = [{"name": "Bash", "input": "make", "output": f"built-{n}-ok"} for n in range(49)]
    turns = [{"id": f"t{n}", "answer": "Done.", "tools": tools} for n in range(entries // 50)]
    session = {"session": "old", "time": "2024-05-08T13:56:00Z", "turns": turns}
    home.cli("import", "-", "--no-wait", input=json.dumps(session))


def test_a_turn_arrives_with_what_was_said_in_it_and_a_refusal_is_no_failure(connected, fake):
    say_everything(connected.chat(), "text")
    connected.call("sync")

    [sent] = [entry for entry in fake.entries() if entry["type"] == "qa"]
    for line in ("User (refusal): Refusal text", "Which queue?\nUser (dialog): Dialog text"):
        assert line in sent["question"]
    for line in ("Agent (plan): Plan", "Subagent (report): Report", "Agent (remark): Remark"):
        assert line in sent["answer"]
    assert "Failed" not in sent["answer"]
    assert "error" not in [entry.get("status") for entry in fake.entries()]


def test_a_turn_arrives_with_its_commands_files_and_source(connected, fake):
    chat = connected.chat("first")
    chat.prompt("Fix the checkout")
    chat.bash("make test", "TimeoutError: gateway", ok=False)
    chat.edit("checkout.py", "3", "2")
    chat.answer(DECISION)
    connected.call("sync")
    for text in (REASON, "Failed: make test", "TimeoutError", "Files: checkout.py", "project=shop"):
        assert text in fake.graph()
    assert [entry["type"] for entry in fake.entries()] == ["trace", "trace", "qa"]
    assert fake.count("POST remember/entry") == 3
    assert connected.problems() == []


def test_a_spool_drain_does_not_cut_short_the_pause_after_a_failed_write(connected, fake):
    fake.fault = lambda request: request.is_write and Reply(429, headers={"Retry-After": "600"})
    talk(connected.chat(), 1)
    wait_for_problem(connected, "server_rate_limited")

    connected.call("export")  # drains the spool first
    time.sleep(1)

    assert fake.count("POST remember/entry") == 1


def test_a_second_sync_with_nothing_new_asks_nothing_of_the_server(connected, fake):
    talk(connected.chat(), 1)
    connected.call("sync")
    connected.call("sync")
    assert fake.count("POST improve") == 1


def test_an_outage_is_replayed_in_order_after_a_restart(connected, fake):
    fake.fault = lambda request: HANG_UP
    talk(connected.chat(), 5)
    wait_for_problem(connected, "server_unreachable")
    status = server_status(connected)
    assert (status["pending"], status["oldest_pending_seconds"] >= 0) == (5, True)
    connected.kill()
    fake.heal()
    connected.start()
    wait_until_sent(connected)
    assert fake.answers() == answers(5)
    assert connected.problems() == []


@pytest.mark.parametrize("reply", [HANG_UP, Reply(504), Reply(500)], ids=["hang-up", "504", "500"])
def test_a_write_that_landed_unanswered_is_not_repeated(connected, fake, reply):
    def land_silently(request):
        if request.is_write and answer_of(request.body["entry"]) == "answer 2":
            request.perform()
            return reply
        return None

    fake.fault = land_silently
    talk(connected.chat(), 3)
    wait_until_sent(connected)
    assert fake.answers() == answers(3)


def test_a_write_in_flight_when_the_daemon_is_killed_is_not_repeated(connected, fake):
    fake.fault = lambda r: r.is_write and r.perform() and fake.closing.wait() and HANG_UP
    talk(connected.chat(), 2)
    wait_for(fake.answers)
    connected.kill()
    fake.heal()
    connected.start()
    wait_until_sent(connected)
    assert fake.answers() == answers(2)


@pytest.mark.parametrize("status", [400, 409, 413, 422, 500])
def test_one_refused_entry_is_set_aside_and_can_be_retried(connected, fake, status):
    def refuse_the_third(request):
        third = request.is_write and answer_of(request.body["entry"]) == "answer 3"
        return Reply(status, {"detail": "no good"}) if third else None

    fake.fault = refuse_the_third
    size = 100 if status in (422, 500) else 6
    talk(connected.chat(), size)
    connected.call("sync")
    assert fake.answers() == [answer for answer in answers(size) if answer != "answer 3"]
    assert server_status(connected)["set_aside"] == 1
    assert connected.problems() == ["server_set_aside"]
    assert f"HTTP {status} no good" in connected.cli("server").stdout

    fake.heal()
    connected.cli("server", "retry")
    wait_for(lambda: "answer 3\n" in fake.graph())
    assert sorted(fake.answers()) == sorted(answers(size))
    assert connected.problems() == []


def test_a_server_that_fails_every_write_gets_nothing_set_aside(connected, fake):
    fake.fault = lambda request: Reply(500) if request.is_write else None
    talk(connected.chat(), 3)
    wait_for(lambda: fake.count("POST remember/entry") >= 6)
    status = server_status(connected)
    assert (status["state"], status["pending"], status["set_aside"]) == ("server_error", 3, 0)
    fake.heal()
    wait_until_sent(connected)
    assert fake.answers() == answers(3)


def test_an_entry_too_large_for_a_proxy_goes_in_short_form(connected, fake):
    fake.fault = lambda request: Reply(413, "<html>") if len(str(request.body)) > 5000 else None
    connected.chat().turn("Explain", f"Start. {'words ' * 2000} End.")
    wait_until_sent(connected)
    (answer,) = fake.answers()
    assert answer.startswith("Start.") and answer.endswith("End.")


def test_a_rate_limit_is_waited_out(connected, fake):
    times = []

    def limit_once(request):
        if request.is_write:
            times.append(time.monotonic())
        return (
            Reply(429, headers={"Retry-After": "3"})
            if request.is_write and len(times) == 1
            else None
        )

    fake.fault = limit_once
    talk(connected.chat(), 2)
    wait_for(lambda: times)
    connected.cli("sync", check=False)
    wait_until_sent(connected)
    assert times[1] - times[0] >= 3
    assert fake.answers() == answers(2)


def test_a_session_that_expired_from_the_cache_is_sent_again(connected, fake):
    chat = connected.chat()
    chat.turn("next", "synced")
    connected.call("sync")
    chat.turn("next", "expired")
    wait_until_sent(connected)
    fake.expire(*fake.cache)
    chat.turn("next", "fresh")
    connected.call("sync")
    assert [fake.graph().count(word) for word in ("synced", "expired", "fresh")] == [1, 1, 1]


def test_a_lone_surrogate_and_a_nul_do_not_stop_a_sync(connected, fake):
    chat = connected.chat()
    chat.prompt("Build it")
    chat.bash("make", "left\udc88middle\0right", ok=False)
    chat.answer("Done.")
    connected.call("sync")
    assert "left" in fake.graph() and "right" in fake.graph()
    assert "\0" not in fake.graph() and fake.graph().encode()


def test_no_secret_is_in_any_request(connected, fake):
    secret = "gh" + "p_" + "x7Kq" * 9
    chat = connected.chat()
    chat.prompt(f"Deploy the gateway with export API_TOKEN={secret}")
    for padding in range(2_950, 3_000, 10):  # across the cut
        chat.bash("make", f"{'x' * padding} {secret} {'y' * 9_000}", ok=False)
    chat.answer(f"I used {secret}")
    connected.call("sync")
    connected.call("search", query=f"gateway {secret}")
    assert fake.count("POST recall") and "gateway" in fake.graph()
    assert secret[4:12] not in str([request.body for request in fake.requests])


@pytest.mark.punctual
def test_hooks_do_not_wait_for_a_backlog_at_a_server_that_hangs(connected, fake):
    chat = connected.chat()
    fake.fault = lambda request: request.is_write and fake.closing.wait() and HANG_UP
    chat.turn("Set the retries", DECISION)
    import_history(connected, 5000)
    upload(connected, fake)
    # The chat's first write hangs, and so does the first of the history, which its sync sends.
    wait_for(lambda: fake.count("POST remember/entry") == 2)
    assert REASON in connected.chat().prompt(QUESTION)
    assert (server_status(connected)["pending"], fake.count("POST remember/entry")) == (5001, 2)
    assert len({request.body["session_id"] for request in fake.requests if request.is_write}) == 2
    fake.heal()
    fake.closing.set()
    wait_for(lambda: len(fake.entries()) > 100, 60)


@pytest.mark.load
@pytest.mark.timeout(600)
@pytest.mark.punctual
def test_hooks_do_not_wait_for_a_backlog_and_it_drains_behind_them(connected, fake):
    fake.fault = lambda request: time.sleep(2)
    connected.chat().turn("Set the retries", DECISION)
    import_history(connected, 5000)
    upload(connected, fake)

    # A prompt that waited for even one call more than its own would miss the shim's deadline.
    for sent in (1, 2, 3):
        wait_for(lambda sent=sent: len(fake.entries()) >= sent, 60)
        assert REASON in connected.chat().prompt(QUESTION)
    assert server_status(connected)["pending"] > 4_900

    fake.heal()  # at that pace the rest would take three hours
    wait_for(lambda: len(fake.entries()) >= 5_001, 500, every=0.5)
    built = [str(entry).count("built-") for entry in fake.entries() if entry["type"] == "trace"]
    assert len(built) == sum(built) == 4_900


def test_a_long_history_without_a_server_is_stored_once_and_sized_before_upload(home, fake):
    import_history(home, 10_000)
    assert home.query("SELECT count(*) FROM deliveries") == [(0,)]
    assert "built-" not in str(home.query("SELECT * FROM entries"))
    use(home, fake.settings)
    assert "200 turns from 1 session" in home.cli("server", "upload", input="n\n").stdout
    assert (server_status(home)["local_only"], fake.entries()) == (10_000, [])


def test_a_long_improve_holds_up_neither_the_exit_nor_other_writes(connected, fake):
    finish = threading.Event()
    fake.fault = lambda request: request.route == "POST improve" and not finish.wait(60)
    chat = connected.chat(agent=connected.agent())
    talk(chat, 1)
    chat.end()
    chat.agent.kill()
    wait_for(lambda: fake.count("POST improve"))
    assert [sync["state"] for sync in connected.status()["sync_queue"]] == ["running"]
    connected.chat().turn("next", "meanwhile")
    wait_for(lambda: "meanwhile" in fake.answers())
    finish.set()
    wait_for(lambda: connected.status()["syncs"]["final"] == 1)
    assert fake.count("POST improve") == 1


def test_a_failed_stage_fails_the_sync_and_resuming_says_so(connected, fake):
    stage = {"stage": "persist_agent_traces", "status": "errored", "error": "disk full"}
    failed = Reply(200, {"status": "errored", "stages": [stage]})
    fake.fault = lambda request: failed if request.route == "POST improve" else None
    chat = connected.chat()
    talk(chat, 1)
    chat.end()
    assert "disk full" in wait_for_problem(connected, "server_improve_failed")["message"]
    wait_for_problem(connected, "sync")
    assert "disk full" in chat.start("resume")["systemMessage"]
    fake.heal()
    chat.end()
    wait_for(lambda: connected.status()["syncs"]["final"] == 2)
    assert fake.graph().count("answer 1") == 1
    assert connected.problems() == []


def test_embedded_history_goes_only_after_the_user_has_seen_its_size(home, fake):
    old = home.chat()
    old.turn("Set the retries", DECISION)
    assert home.query("SELECT count(*) FROM deliveries") == [(0,)]
    use(home, fake.settings)
    home.chat().turn("next", "new")
    home.call("sync")
    assert fake.answers() == ["new"]
    assert server_status(home)["local_only"] == 1

    declined = home.cli("server", "upload", input="n\n")
    assert "1 turn from 1 session" in declined.stdout
    assert server_status(home)["local_only"] == 1
    home.cli("server", "upload", input="y\n")
    wait_for(lambda: REASON in fake.graph())

    old.env = {"COGNEE_BACKEND": "embedded"}
    old.turn("next", "kept back")
    home.call("sync")
    status = server_status(home)
    assert (status["local_only"], status["pending"]) == (1, 0)
    assert "kept back" not in fake.answers()


def test_a_queue_for_a_server_that_is_gone_can_be_dropped(connected, fake):
    fake.fault = lambda request: HANG_UP
    chat = connected.chat()
    talk(chat, 2)
    chat.end()
    wait_for_problem(connected, "sync")
    use(connected, {})
    assert "Dropped 2 writes" in connected.cli("server", "drop", fake.url, "--yes").stdout
    wait_for(lambda: connected.problems() == [])
    status = connected.status()
    assert (status["pending"], status["stored"]["turns"]) == (0, 2)
    assert connected.cli("server", "drop", "http://localhost:1", "--yes", check=False).returncode


def test_a_retry_uploads_no_history_beyond_what_was_agreed(home, fake):
    chat = home.chat()
    chat.turn("next", "refused")
    fake.fault = lambda request: Reply(422) if request.is_write else None
    upload(home, fake)
    wait_for(lambda: home.query("SELECT 1 FROM set_aside"))
    chat.turn("next", "private")
    fake.heal()
    home.call("server.retry", env=fake.settings)
    wait_for(lambda: "refused" in fake.graph())
    assert (fake.answers(), server_status(home, fake.settings)["local_only"]) == (["refused"], 1)
    upload(home, fake)
    wait_for(lambda: fake.answers() == ["refused", "private"])


def test_marks_follow_uploaded_history_and_no_other(home, fake):
    chat = home.chat()
    chat.turn("agreed", "shared")
    upload(home, fake)
    wait_for(fake.graph)
    chat.turn("later", "private")
    home.call("correct", id=turn_id(home, "later"), text="Still private.")
    home.call("correct", id=turn_id(home, "agreed"), text="It is heron.")
    wait_for(lambda: "heron" in fake.graph())
    home.call("mark_replaced", id=turn_id(home, "agreed"))
    wait_for(lambda: "no longer holds" in fake.graph())
    assert "private" not in str(fake.cache)


@pytest.mark.parametrize(
    ("action", "kind", "longest"),
    [
        ("improve", "server_error", 6 * 3600),
        ("erase", "improve_failed", 6 * 3600),
        ("erase", "unreachable", 300),
        ("send", "unreachable", 60),
    ],
)
def test_only_retries_that_may_spend_tokens_slow_to_hours(action, kind, longest):
    failure = ServerFailure(kind, "it failed")
    pauses = [backoff_after(action, failure, earlier).remaining for earlier in (0, 1, 99)]
    assert list(map(math.ceil, pauses)) == [1, 2, longest]
