"""The real cognee server, shared as a team would share it."""

import time

import pytest

from tests.harness import DECISION, QUESTION, REASON, wait_for
from tests.server.launching import (
    found,
    server_status,
    turn_id,
    use,
    wait_for_problem,
    wait_until_sent,
)
from tests.server.real import RealServer

pytestmark = [pytest.mark.server, pytest.mark.timeout(1800)]

ASKED = "Set the checkout retry limit"
LESSON = "Lesson: the gateway allows two checkout retries."
KEPT = "Invoices use Inter because its digits are tabular."
TEAM = {"COGNEE_PLUGIN_DATASET": "team"}


def decide(home):
    chat = home.chat()
    chat.prompt(ASKED)
    chat.bash("make loadtest", f"GatewayTimeout. {LESSON}", ok=False)
    chat.edit("checkout.py", "RETRIES = 3", "RETRIES = 2")
    chat.answer(DECISION)
    chat.turn("Pick the invoice font", KEPT)
    chat.end()
    wait_for(lambda: home.status()["syncs"]["final"], 300, every=1)
    return chat


def handed_in_time(home, question):
    """What a fresh chat gets once the server answers in time."""

    def attempt():
        if server_status(home)["recall_paused"]:
            return None
        was_slow = server_status(home)["recall_slow"]
        handed = home.chat(env={"COGNEE_CAPTURE": "false"}).prompt(question)
        now = server_status(home)
        return None if was_slow or now["recall_slow"] or now["recall_paused"] else [handed]

    return wait_for(attempt, 600, every=1)[0]


@pytest.fixture
def team(real, cold_home, teammate):
    """Two homes, as the owner of a dataset and a member who shares it."""
    owner, member = real.account(), real.account()
    owner.share("team", member, "read", "write", "delete")
    for home, account in ((cold_home, owner), (teammate, member)):
        use(home, account.settings | TEAM)
        home.start()
    return owner, member


def test_a_reason_reaches_a_teammate_until_it_is_forgotten(team, cold_home, teammate):
    owner, member = team
    decide(cold_home)
    stored = "".join(owner.documents("team"))
    for text in (REASON, "make loadtest", "checkout.py", "project=shop", "# Session learning"):
        assert text in stored
    assert "overloaded" in owner.graph("team")

    assert teammate.status()["stored"]["turns"] == 0
    handed = wait_for(lambda: handed_in_time(teammate, QUESTION), 600, every=1)
    assert REASON in handed and turn_id(cold_home, ASKED) in handed and KEPT not in handed
    assert handed_in_time(teammate, "How are the database backups encrypted?") == ""
    assert [d["id"] for d in member.get("datasets")] == [owner.datasets()["team"]]

    cold_home.cli("forget", turn_id(cold_home, ASKED), "--yes", check=False)  # 1 while under way
    wait_for(lambda: not server_status(cold_home)["pending_deletes"], 180, every=1)
    wait_for(lambda: KEPT in "".join(found(teammate, "invoice font")), 180, every=1)
    assert found(teammate, QUESTION) == []
    assert handed_in_time(teammate, QUESTION) == ""
    left = str(
        [owner.documents("team"), owner.graph("team"), owner.sessions(), owner.get("recall")]
    )
    for text in ("overloaded", "GatewayTimeout", LESSON):
        assert text not in left


def test_a_teammate_can_write_to_the_dataset_and_forget_anothers_turn(team, cold_home, teammate):
    owner, member = team
    decide(teammate)
    assert len(member.get("datasets")) == 1
    cold_home.cli("forget", turn_id(teammate, ASKED), "--yes", check=False)  # 1 while under way
    wait_for(lambda: not server_status(cold_home)["pending_deletes"], 180, every=1)
    left = str([owner.documents("team"), owner.graph("team")])
    assert KEPT in left
    for text in ("overloaded", "GatewayTimeout", LESSON):
        assert text not in left
    hits = wait_for(lambda: found(cold_home, "invoice font"), 180, every=1)
    assert hits == [f"Pick the invoice font\n{KEPT}"]


def test_a_correction_and_a_replacement_reach_a_teammate(team, cold_home, teammate):
    owner, _ = team
    pool = "The real cause was the connection pool."
    three = "We use three checkout retries now, because the gateway was upgraded."
    decide(cold_home)
    id = turn_id(cold_home, ASKED)

    def teammate_reads():
        hits = teammate.call("search", query=QUESTION, timeout=60)
        return "".join(hit["text"] for hit in hits if hit["id"] == id)

    cold_home.cli("correct", id, pool)
    wait_for(lambda: f"Correction: {pool}" in "".join(owner.documents("team")), 300, every=1)
    wait_for(lambda: pool in teammate_reads(), 180, every=1)

    new = cold_home.json("remember", three, "--replaces", id, cwd=cold_home.project())["id"]
    wait_for(lambda: f"replaced by turn {new}" in teammate_reads(), 300, every=1)
    wait_for(lambda: three in "".join(found(teammate, QUESTION)), 180, every=1)
    assert teammate.status()["stored"]["turns"] == 0


def test_the_servers_permissions_decide_and_a_refusal_names_the_dataset(real, home):
    owner, member = real.account(), real.account()
    owner.share("team", member, "read")
    use(home, member.settings | TEAM)
    home.cli("remember", DECISION)
    assert "write to dataset team" in wait_for_problem(home, "server_forbidden")["message"]
    owner.share("team", member, "write")
    home.cli("server", "retry")
    wait_for(lambda: REASON in "".join(owner.documents("team")), 300, every=1)
    assert [d["shared"] for d in home.json("datasets")["datasets"]] == [True]
    wrong = member.settings | {"COGNEE_API_KEY": "mistyped"}
    assert server_status(home, wrong)["state"] == "wrong_cognee_key"


@pytest.mark.punctual
def test_a_server_killed_during_a_thousand_captures_ends_up_with_each_once(real, home):
    owner = real.account()
    use(home, owner.settings)
    chats = [home.chat() for _ in range(50)]  # the server shows only a session's last 20 entries
    overruns = []

    def timed(deadline, hook, *arguments):
        start = time.monotonic()
        hook(*arguments)
        overruns.append(time.monotonic() - start - deadline)

    for number, chat in enumerate(chats):
        if number == 20:
            wait_for(lambda: 0 < home.status()["pending"] < 395, 120)
            real.kill()
        timed(3, chat.prompt, f"Run batch {number} of the migration")
        for step in range(19):
            timed(1, chat.bash, f"make step-{number}-{step}")
        timed(1, chat.answer, f"batch-{number}")
    assert home.status()["stored"] == {"turns": 50, "steps": 950}
    assert server_status(home)["state"] == "unreachable"
    real.start()
    wait_until_sent(home, 1200)

    received = {
        session["qas"][0]["answer"].split()[0]: session
        for session in owner.sessions()
        if session["qas"]
    }
    assert len(received) == 50
    for number in range(50):
        session = received[f"batch-{number}"]
        commands = [trace["method_return_value"].split()[-1] for trace in session["traces"]]
        assert commands == [f"step-{number}-{step}" for step in range(19)]
        assert (session["msg_count"], session["tool_calls"]) == (1, 19)
    # The shim's deadline does not cover Python's own start, which a loaded machine can stretch.
    late = [overrun for overrun in overruns if overrun > 0]
    print(f"{len(late)} of {len(overruns)} hooks were late; the worst by {max(overruns):+.2f} s")
    assert len(late) <= len(overruns) // 100 and max(overruns) < 2


def test_a_session_that_has_left_the_cache_is_sent_again_before_its_sync(real, home):
    owner = real.account()
    use(home, owner.settings)
    chat = home.chat()
    chat.turn(ASKED, DECISION)
    wait_until_sent(home, 300)
    owner.call("DELETE", f"sessions/{owner.sessions()[0]['session_id']}").raise_for_status()
    chat.turn("Pick the invoice font", KEPT)
    home.call("sync", timeout=600)
    (document,) = owner.documents("agent_sessions")
    assert (document.count(DECISION), document.count(KEPT)) == (1, 1)


def test_two_launches_with_different_servers_and_datasets_stay_apart(real, model, home, tmp_path):
    with RealServer(tmp_path, model) as other:
        owner, member = real.account(), other.account()
        work = owner.settings | {"COGNEE_PLUGIN_DATASET": "work"}
        hobby = member.settings | {"COGNEE_PLUGIN_DATASET": "hobby"}
        first, second = home.chat(env=work), home.chat(env=hobby)
        first.prompt(ASKED)
        second.prompt("Pick the invoice font")
        first.answer(DECISION)
        second.answer(KEPT)
        home.call("sync", timeout=600)

        assert (list(owner.datasets()), list(member.datasets())) == (["work"], ["hobby"])
        at_work = str([owner.documents("work"), owner.sessions(), owner.get("recall")])
        at_home = str([member.documents("hobby"), member.sessions(), member.get("recall")])
        assert REASON in at_work and "invoice" not in at_work.lower()
        assert KEPT in at_home and "checkout" not in at_home.lower()
        assert REASON not in home.chat(env=hobby).prompt(QUESTION)
        wait_for(lambda: REASON in home.chat(env=work).prompt(QUESTION), 180, every=1)
        assert KEPT not in str(found(home, "invoice font", work))
