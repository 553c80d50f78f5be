"""A write goes as the user that it was captured for, and status names what is wrong."""

import pytest

from tests.harness import wait_for
from tests.server.fake import HANG_UP, Reply
from tests.server.launching import server_status, turn_id, use, wait_for_problem, wait_until_sent
from tests.server.real import free_port


def writers(fake):
    return sorted(user for user, _ in fake.writers.values())


def test_a_launchs_key_is_not_on_disk_and_its_writes_wait_for_it(connected, fake):
    member = fake.account("member")
    fake.fault = lambda request: HANG_UP
    connected.chat(env=member).turn("next", "from a member")
    wait_for(lambda: connected.query("SELECT 1 FROM deliveries"))
    connected.kill()
    fake.heal()
    connected.start()
    wait_for_problem(connected, "server_key_unknown")
    assert fake.answers() == []

    connected.chat(env=member).start()
    wait_until_sent(connected)
    assert writers(fake) == ["member"]
    assert connected.problems() == []
    for key in fake.users:
        assert connected.files_holding(key) == []
        assert key not in connected.cli("status", "--json").stdout


def test_correcting_the_key_in_the_file_releases_the_queue(connected, fake):
    use(connected, fake.settings | {"COGNEE_API_KEY": "mistyped"})
    connected.chat().turn("next", "waiting")
    wait_for_problem(connected, "server_wrong_cognee_key")
    use(connected, fake.settings)
    wait_until_sent(connected)
    assert fake.answers() == ["waiting"]
    wait_for(lambda: connected.problems() == [])


def test_a_new_launch_with_the_right_key_releases_a_wrong_ones_queue(home, fake):
    home.chat(env=fake.settings | {"COGNEE_API_KEY": "mistyped"}).turn("next", "waiting")
    wait_for_problem(home, "server_wrong_cognee_key")
    home.chat(env=fake.settings).start()
    wait_until_sent(home)
    assert fake.answers() == ["waiting"]
    wait_for(lambda: home.problems() == [])


def test_another_users_key_takes_over_a_session_only_when_told_to(connected, fake):
    chat = connected.chat()
    chat.turn("next", "first")
    wait_until_sent(connected)
    use(connected, fake.account("member"))
    chat.turn("next", "second")
    wait_for_problem(connected, "server_other_user")
    assert (writers(fake), fake.answers()) == (["owner"], ["first"])
    connected.cli("server", "retry")
    wait_for(lambda: fake.answers() == ["first", "second"])
    assert writers(fake) == ["member"]


@pytest.mark.parametrize(
    ("fault", "state"),
    [
        (HANG_UP, "unreachable"),
        (Reply(502, "<html>Bad Gateway</html>"), "unreachable"),
        ("silence", "not_responding"),
        (Reply(500), "server_error"),
        (Reply(401), "wrong_cognee_key"),
        (Reply(200, "<html>Welcome</html>"), "bad_url"),
        (Reply(302, headers={"Location": "/elsewhere"}), "bad_url"),
    ],
)
def test_status_tells_faults_apart(connected, fake, fault, state):
    fake.fault = lambda request: fake.closing.wait() and HANG_UP if fault == "silence" else fault
    status = connected.status()
    assert status["server"]["state"] == state
    assert [p["code"].removeprefix("server_") for p in status["problems"]] == [
        state.removeprefix("server_")
    ]
    fake.heal()
    assert (server_status(connected)["state"], connected.problems()) == ("ok", [])


def test_status_tells_a_missing_url_from_a_closed_port(home):
    assert server_status(home, {"COGNEE_BACKEND": "cloud"})["state"] == "missing_url"
    closed = {"COGNEE_BASE_URL": f"http://127.0.0.1:{free_port()}"}
    assert server_status(home, closed)["state"] == "unreachable"
    assert (server_status(home)["state"], home.problems()) == ("embedded", [])


@pytest.mark.parametrize(
    ("reply", "state"),
    [
        (Reply(409, {"error": "litellm.AuthenticationError: bad key"}), "wrong_llm_key"),
        (Reply(402, {"error": "budget"}), "budget_spent"),
        (Reply(403, {"detail": "no permission"}), "forbidden"),
    ],
)
def test_status_names_why_an_improve_failed(connected, fake, reply, state):
    fake.fault = lambda request: reply if request.route == "POST improve" else None
    connected.chat().turn("next")
    assert connected.cli("sync", check=False).returncode == 1
    assert server_status(connected)["state"] == state


def test_a_key_that_the_server_quotes_back_is_not_shown(connected, fake):
    key = fake.settings["COGNEE_API_KEY"]
    fake.fault = lambda request: Reply(500, {"error": f"cannot parse {key}\x1b[2J"})
    connected.chat().turn("next")
    assert "cannot parse" in wait_for_problem(connected, "server_error")["message"]
    assert key not in str(connected.status()) + connected.log()
    assert "\x1b" not in connected.log()


def test_a_key_pasted_with_curly_quotes_is_named_as_the_fault(home, fake):
    status = home.call("status", env=fake.settings | {"COGNEE_API_KEY": "“abc”"})
    assert status["server"]["state"] == "wrong_cognee_key"


def test_a_correction_leaves_a_queued_session_with_its_own_user(connected, fake):
    fake.fault = lambda request: HANG_UP
    connected.chat(env=fake.account("member")).turn("Name the queue", "pelican")
    wait_for_problem(connected, "server_unreachable")
    connected.call("correct", id=turn_id(connected, "Name the queue"), text="It is heron.")
    fake.heal()
    wait_for(lambda: "heron" in fake.graph(), 60)
    assert writers(fake) == ["member"]
