"""One round trip on each kind of real server: the pinned one, as if hosted, and the oldest."""

import pytest

from tests.harness import QUESTION, REASON, wait_for
from tests.server.launching import found, server_status, turn_id, use
from tests.server.proxy import CloudProxy
from tests.server.real import OLDEST, RealServer, oldest_environment, supply_graph_extension
from tests.server.test_real_team import ASKED, KEPT, LESSON, decide, handed_in_time

pytestmark = pytest.mark.timeout(1800)


def round_trip(owner, settings, home, second):
    """Capture, sync, recall elsewhere, forget and go on. Return the last status."""
    for machine in (home, second):
        use(machine, settings)
        machine.start()
    checked = home.call("server.check", timeout=600)["server"]
    assert (checked["state"], checked["wrote_to"]) == ("ok", "agent_sessions")

    def held():
        return str([owner.documents("agent_sessions"), owner.graph("agent_sessions")])

    def forget(machine, id):
        machine.call("forget", ids=[id], timeout=600)
        wait_for(lambda: not server_status(machine)["pending_deletes"], 180, every=1)

    chat = decide(home)
    assert all(text in held() for text in (REASON, "GatewayTimeout", "# Session learning"))
    assert REASON in wait_for(lambda: handed_in_time(second, QUESTION), 180, every=1)

    forget(home, turn_id(home, ASKED))
    chat.turn("Name the queue", "It is called pelican.")
    home.call("sync", timeout=600)
    wait_for(lambda: KEPT in "".join(found(second, "invoice font")), 180, every=1)
    assert "pelican" in held()
    assert not any(text in held() for text in ("overloaded", "GatewayTimeout", LESSON))

    forget(second, turn_id(home, "Name the queue"))
    assert KEPT in held() and "pelican" not in held()
    assert home.problems() == second.problems() == []
    return server_status(home)


@pytest.mark.server
def test_a_round_trip_through_a_proxy_that_redirects_as_cloud_does(real, cold_home, teammate):
    owner = real.account()
    with CloudProxy(real.url) as proxy:
        status = round_trip(owner, owner.settings | proxy.settings, cold_home, teammate)
    assert (status["lacks"], proxy.redirected) == ([], {"GET", "POST"})


@pytest.mark.oldest_server
def test_a_round_trip_on_the_oldest_server(model, cold_home, teammate, tmp_path_factory):
    folder = tmp_path_factory.mktemp("oldest")
    supply_graph_extension(folder)
    with RealServer(folder, model, oldest_environment()) as oldest:
        owner = oldest.account()
        status = round_trip(owner, owner.settings, cold_home, teammate)
        assert (status["version"], status["lacks"]) == (OLDEST, ["clear_history", "delete_session"])

        # A model that fails must fail the sync, and the next sync must make up for it.
        model.broken = True
        try:
            cold_home.chat().turn("Name the cache", "It is called heron.")
            assert cold_home.cli("sync", check=False).returncode == 1
        finally:
            model.broken = False
        cold_home.call("sync", timeout=600)
        wait_for(lambda: "heron" in "".join(found(teammate, "name of the cache")), 180, every=1)
