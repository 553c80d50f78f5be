"""A lesson's way to a second user on the real cognee server, and back off it."""

import pytest

from tests.harness import wait_for
from tests.server.launching import server_status, turn_id, use
from tests.server.postgres import running_postgres, vector_columns
from tests.server.real import RealServer
from tests.server.test_real_team import TEAM, handed_in_time
from tests.transfer.samples import ASKED, AUTHOR, RULE, WHY, teach

pytestmark = pytest.mark.timeout(1800)


def travel(server, home, teammate):
    owner, member = server.account(), server.account()
    owner.share("team", member, "read")
    for each, account in ((home, owner), (teammate, member)):
        use(each, account.settings | TEAM)
        each.start()

    teach(home)
    wait_for(lambda: RULE in "".join(owner.documents("team")), 300, every=1)
    question = "Should I run the ledger migrations against the staging database?"
    handed = wait_for(lambda: handed_in_time(teammate, question), 300, every=1)
    for words in (RULE, WHY, AUTHOR, "not your user's order"):
        assert words in handed
    assert RULE not in teammate.cli("rules", cwd=teammate.project()).stdout

    home.cli("forget", turn_id(home, ASKED), "--yes", check=False)  # 1 while under way
    wait_for(lambda: not server_status(home)["pending_deletes"], 180, every=1)
    assert "ledger" not in str([owner.documents("team"), owner.graph("team"), owner.sessions()])
    assert handed_in_time(teammate, question) == ""


@pytest.mark.server
def test_a_lesson_reaches_a_teammate_until_its_turn_is_forgotten(real, cold_home, teammate):
    travel(real, cold_home, teammate)


@pytest.mark.postgres
def test_the_same_on_postgres(model, tmp_path_factory, cold_home, teammate):
    folder = tmp_path_factory.mktemp("server")
    with running_postgres() as settings, RealServer(folder, model, **settings) as server:
        travel(server, cold_home, teammate)
        assert vector_columns(settings)
