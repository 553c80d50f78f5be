"""The pages that the daemon makes for the viewer."""

from cognee_memd.daemon.methods.browse import PAGE
from tests.harness import QUESTION, wait_for
from tests.transfer.samples import bring, lines, session, turn
from tests.viewer import scenes


def names(page):
    return [each["session"] for each in page["items"]]


def test_the_timeline_sums_up_each_session_latest_first(lived_in):
    page = lived_in.call("browse.sessions")
    assert names(page) == ["question", "checkout", "reports", "carts-again", "carts"]
    asking, checkout, *_ = page["items"]
    assert (asking["live"], checkout["live"], checkout["turns"]) == (True, False, 2)
    assert checkout["first"]["prompt"] == scenes.TRIGGER
    edited = ["src/gateway.py", "src/checkout.py"]
    assert checkout["work"] == {"steps": 5, "failed": 2, "edited": edited, "edited_count": 2}


def test_a_search_in_one_project_is_not_crowded_out_by_another(home):
    many = session(*(turn(f"t{n}") for n in range(320)), project="large")
    one = session(turn("only", "Tidy up", "I left the retries as they were."), project="small")
    bring(home, lines(many, one))
    wait_for(lambda: home.query("SELECT count(*) FROM indexed_turns") == [(321,)])
    found = home.call("browse.search", query="Why two retries?", project="small")
    assert [each["found"]["id"] for each in found] == ["only"]


def test_a_project_narrows_every_list(lived_in):
    projects = {each["name"]: each["id"] for each in lived_in.call("browse.scopes")["projects"]}
    assert list(projects) == ["shop", "reports"]

    def call(method, **params):
        return lived_in.call(f"browse.{method}", project=projects["reports"], **params)

    assert names(call("sessions")) == ["reports"]
    assert [each["path"] for each in call("files")["items"]] == ["src/export.ts"]
    assert call("file", path="src/cart.py")["items"] == call("injections")["items"] == []
    assert {r["turn"]["project"] for r in call("search", query="checkout export")} == {"reports"}


def test_pages_neither_skip_nor_repeat_when_times_tie_and_work_arrives(home):
    scenes.history(home, 2 * PAGE)
    first = home.call("browse.sessions")
    home.chat().turn("Something new")
    second = home.call("browse.sessions", before=first["next"])
    assert sorted(names(first) + names(second)) == sorted(f"s{n}" for n in range(2 * PAGE))
    assert second["next"] is None


def test_a_long_session_is_paged_and_stays_within_its_dataset(home):
    scenes.history(home, 1, PAGE + 1)
    scenes.history(home, 1, 2, "--dataset", "other")
    first = home.call("browse.session", session="s0")
    last = home.call("browse.session", session="s0", offset=first["next"])
    assert (first["total"], last["next"]) == (PAGE + 1, None)
    assert [turn["prompt"] for turn in last["items"]] == [f"Task 0.{PAGE}"]
    assert home.call("browse.session_ids", session="s0", dataset="other") == ["0/0", "0/1"]
    assert home.call("browse.scopes")["datasets"] == ["agent_sessions", "other"]


def test_a_files_history_is_newest_first(lived_in):
    later, earlier = lived_in.call("browse.file", path="src/cart.py")["items"]
    assert "SQLite" in later["trigger"] and "survive a deploy" in earlier["trigger"]
    (cart,) = lived_in.call("browse.files", path="CART.py")["items"]
    assert (cart["path"], cart["turns"]) == ("src/cart.py", 2)


def test_an_injection_is_seen_from_both_ends(lived_in):
    (asking,), (_, source) = scenes.ids(lived_in, "question"), scenes.ids(lived_in, "checkout")
    (block,) = lived_in.call("browse.turn", id=asking)["received"]
    assert (block["occasion"], block["turn"]["prompt"]) == ("prompt", QUESTION)
    assert source in [memory["given"]["id"] for memory in block["memories"]]
    assert lived_in.call("browse.injections")["items"][0] == block
    assert lived_in.call("browse.turn", id=source)["uses"][0]["seq"] == block["seq"]


def test_syncs_are_counted(lived_in):
    wait_for(lambda: not lived_in.status()["sync_queue"])
    syncs = lived_in.call("browse.syncs")
    assert sum(row["count"] for row in syncs["finished"] if row["trigger"] == "final") == 4
    assert (syncs["latest"][0]["session"], syncs["latest"][0]["state"]) == ("checkout", "done")
    assert lived_in.call("browse.syncs", dataset="other") == {"finished": [], "latest": []}


def test_what_is_forgotten_leaves_every_page(home, decided):
    home.chat("asking").turn(QUESTION)
    home.call("pin", id=decided)
    pages = ["browse.sessions", "browse.injections", "browse.marked"]
    assert all(decided in str(home.call(page)) for page in pages)
    home.call("forget", ids=[decided])
    assert not any(decided in str(home.call(page)) for page in pages)
    assert names(home.call("browse.sessions")) == ["asking"]
