"""Servers that redirect, or that lack something, against the fake server."""

import httpx
import pytest

from cognee_memd.cognee.api import records, replies
from cognee_memd.cognee.api.client import PAGE_SIZE, Client, redirect_to_follow
from cognee_memd.cognee.api.failures import ServerFailure
from cognee_memd.cognee.api.replies import Dataset
from tests.harness import DECISION, REASON, wait_for
from tests.server.fake import FakeServer, Reply
from tests.server.launching import server_status, turn_id, use
from tests.server.proxy import CloudProxy

DATASET = Dataset("d", "team")


@pytest.fixture
async def client(fake):
    client = Client(fake.url, fake.settings["COGNEE_API_KEY"], str)
    yield client
    await client.close()


@pytest.mark.parametrize(
    ("method", "status", "location", "followed"),
    [
        ("POST", 307, "/a/", "https://cognee.test/a/"),
        ("POST", 308, "https://COGNEE.test:443/a/?b=1", "https://cognee.test/a/?b=1"),
        ("POST", 307, "http://cognee.test/a/", "https://cognee.test/a/"),
        ("GET", 302, "https://name:word@cognee.test/a/", "https://cognee.test/a/"),
        ("POST", 302, "/login", None),
        ("POST", 303, "/a/", None),
        ("GET", 307, "https://cognee.test:8443/a/", None),
        ("GET", 307, "https://eu.cognee.test/a/", None),
        ("GET", 307, "//other.test/a/", None),
    ],
)
def test_only_a_redirect_within_the_origin_is_followed(method, status, location, followed):
    in_memory = httpx.MockTransport(
        lambda _: httpx.Response(status, headers={"Location": location})
    )
    with httpx.Client(transport=in_memory) as http:
        onward = redirect_to_follow(http.request(method, "https://cognee.test/a"))
    assert (onward and str(onward)) == followed


@pytest.mark.anyio
async def test_the_key_never_goes_to_another_origin_and_the_error_names_it(fake, client):
    with FakeServer() as other:
        fake.fault = lambda request: Reply(307, headers={"Location": f"{other.url}/in?token=t0"})
        with pytest.raises(ServerFailure, match=rf"HTTP 307 to {other.url}/in\)"):
            await client.datasets()
        assert other.requests == []


def test_check_and_sync_work_through_a_proxy_like_clouds(fake, home):
    with CloudProxy(fake.url) as proxy:
        use(home, fake.settings | proxy.settings)
        said = home.cli("server", "check").stdout
        assert "reached dataset agent_sessions" in said and "who you are" not in said
        assert fake.cache == {}
        home.chat().turn("Set the retries", DECISION)
        home.call("sync")
        assert REASON in fake.graph() and proxy.redirected == {"GET", "POST"}
        assert [d["shared"] for d in home.call("datasets.list")["datasets"]] == [False]
        assert server_status(home, {"COGNEE_API_KEY": "wrong"} | proxy.settings)["state"] == (
            "wrong_cognee_key"
        )


def without(*routes):
    return lambda request: Reply(404) if request.route.split()[1].startswith(routes) else None


def test_without_users_me_a_connection_says_who_the_user_is(fake, home):
    fake.fault = without("users/me")
    fake.add_dataset("theirs", "member")
    fake.add_dataset("mine", "owner")
    use(home, fake.settings)
    listed = {each["name"]: each["shared"] for each in home.call("datasets.list")["datasets"]}
    assert (listed["theirs"], listed["mine"], server_status(home)["lacks"]) == (True, False, [])
    assert fake.connections == {"owner"}


def test_what_was_sent_while_the_user_was_unknown_goes_on_once_they_are_known(connected, fake):
    fake.fault = without("users/me", "agents")
    connected.kill()
    connected.start()
    chat = connected.chat()
    chat.turn("Set the retries", DECISION)
    connected.call("sync")
    tries = fake.count("POST agents/register")
    assert "does not say who you are" in connected.cli("server").stdout
    assert fake.count("POST agents/register") == tries
    connected.kill()
    fake.fault = without("users/me")
    connected.start()
    chat.turn("next", "later")
    connected.call("sync")
    assert (fake.answers(), connected.problems()) == ([DECISION, "later"], [])


def test_check_fails_until_a_write_lands(connected, fake):
    for reply, state in (
        (Reply(403), "forbidden"),
        (Reply(200, {"entry_id": "1"}), "server_error"),
    ):
        fake.fault = lambda request, reply=reply: reply if request.is_write else None
        checked = connected.call("server.check")["server"]
        assert (checked["state"], checked["wrote_to"]) == (state, "")
    fake.heal()
    connected.chat().turn("next")
    wait_for(lambda: server_status(connected)["state"] == "ok")


def test_check_needs_no_version_and_no_detailed_health(connected, fake):
    replies = {"GET /health": Reply(200, {"status": "up"}), "GET /health/detailed": Reply(404)}
    fake.fault = lambda request: replies.get(request.route)
    checked = connected.call("server.check")["server"]
    assert (checked["state"], checked["lacks"]) == ("ok", ["check_model"])
    assert checked["wrote_to"] == "agent_sessions"


def test_a_server_that_cannot_delete_a_session_holds_up_nothing(connected, fake):
    def as_before_1_6_6(request):
        if request.route.startswith("DELETE"):
            return Reply(405)
        return Reply(422) if "clean_history" in request.body else None

    fake.fault = as_before_1_6_6
    chat = connected.chat()
    for word in ("pelican", "heron"):
        chat.turn(f"Name it {word}", word)
    connected.call("sync")
    cache, history = connected.call("forget", ids=[turn_id(connected, "pelican")])["pending"]
    assert "cannot delete a session" in cache and "search history" in history
    chat.turn("Name it stork", "stork")
    connected.call("sync")
    assert "stork" in fake.graph() and "heron" in fake.graph() and "pelican" not in fake.graph()

    # An expired cache moves the session to a new name. Its older documents are still its own.
    for name in list(fake.cache):
        fake.expire(name)
    chat.turn("Name it crane", "crane")
    connected.call("sync")
    connected.call("forget", ids=[turn_id(connected, "heron")])
    wait_for(lambda: "stork" in fake.graph() and "crane" in fake.graph())
    assert "heron" not in fake.graph() and connected.problems() == []
    assert "lacks clear_history and delete_session" in connected.cli("status").stdout


@pytest.mark.parametrize(
    ("version", "lacking"), [("1.5.4", 2), ("1.6.5-local", 2), ("1.6.6", 0), ("1.10.0", 0), ("", 0)]
)
def test_the_version_tells_what_is_lacking(version, lacking):
    assert len(replies.lacking_at(version)) == lacking


@pytest.mark.anyio
async def test_what_the_server_describes_counts_before_its_version(fake, client):
    paths = {"/api/v1/remember": {"post": {}}, "/api/v1/sessions/{id}": {"delete": {}}}
    replies = {
        "GET /openapi.json": Reply(200, {"paths": paths}),
        "GET /health": Reply(200, {"status": "ready", "version": "1.5.4"}),
    }
    fake.fault = lambda request: replies.get(request.route)
    await client.clear_history()
    assert (client.lacks, fake.count("POST forget")) == ({"clear_history"}, 0)


@pytest.mark.anyio
@pytest.mark.parametrize(
    ("runs", "graph", "kind"),
    [
        ({}, "COMPLETED", "busy"),
        ({"d": {"status": "PipelineRunErrored"}}, "COMPLETED", "improve_failed"),
        ({"d": {"status": "PipelineRunCompleted"}}, "ERRORED", "improve_failed"),
    ],
)
async def test_an_improve_on_1_5_that_built_nothing_is_a_failure(fake, client, runs, graph, kind):
    replies = {"POST improve": runs, "GET datasets/status": {"d": f"DATASET_PROCESSING_{graph}"}}
    fake.fault = lambda request: Reply(200, replies[request.route])
    with pytest.raises(ServerFailure) as raised:
        await client.improve(DATASET, "s")
    assert raised.value.kind == kind


@pytest.mark.anyio
@pytest.mark.parametrize(("version", "names"), [("1.5.4", [None, "team"]), ("1.6.6", [None])])
async def test_only_an_old_server_is_written_to_by_name(fake, client, version, names):
    health = Reply(200, {"status": "ready", "version": version})
    replies = {"GET /health": health, "POST remember/entry": Reply(400)}
    fake.fault = lambda request: replies.get(request.route)
    with pytest.raises(ServerFailure, match="refused to write"):
        await client.write(DATASET, "s", {})
    assert [r.body.get("dataset_name") for r in fake.requests if r.is_write] == names


@pytest.mark.anyio
@pytest.mark.parametrize("count", [PAGE_SIZE, PAGE_SIZE + 1])
async def test_a_server_without_pages_lists_each_document_once(fake, client, count):
    fake.documents = {str(number): ([], "") for number in range(count)}
    assert len(await client.documents(DATASET)) == count
    assert len(fake.requests) <= 2


@pytest.mark.parametrize("dated", ["", "\N{EM DASH} 2026-08-01 "])
def test_a_lesson_names_its_session_in_either_form(dated):
    assert records.LESSON.match(f"# Session learning {dated}(session memd-1)\n\nX")[1] == "memd-1"
