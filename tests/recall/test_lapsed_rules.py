"""Rules that the release of format 2 learned. The sample is that release's own database."""

import json
from pathlib import Path

from cognee_memd.episodes.derivation import VERSION
from tests.harness import wait_for
from tests.store.test_released_formats import put_database

SHOP = "/tmp/scratch/rules/shop"
NOW = {
    "b607a5e35e09": "in force",  # always uv, not pip
    "173aaaf535c0": "in force",  # every migration needs a rollback, which was pinned
    "8fb590bd968a": "retired",
    "3e24dad488a4": "retired",
    "d71ecd8638f1": "suggested",  # ensure the changelog is updated, said in two chats
    "d108e0c2f5c3": "in force",  # we are prerelease, we only do patch
    "47ae6a1e5dfc": "suggested",  # stop adding docstrings to tests
    "fe1fd4ef58f6": "suggested",  # use bg-accent instead of bg-card
}


def test_they_keep_their_ids_and_marks_and_the_user_is_told_once(cold_home):
    home = cold_home
    put_database(home, "rules-format-2.db.gz", Path(__file__).with_name("samples"))
    home.start()
    wait_for(lambda: not home.query("SELECT 1 FROM derivations WHERE version != ?", VERSION))

    def states(**params):
        return {rule["id"]: rule["state"] for rule in home.call("rules", cwd=SHOP, **params)}

    def greeting():
        reply = home.chat(cwd=SHOP).fire("SessionStart", source="startup")
        return json.loads(reply)["systemMessage"]

    assert states(all=True) == NOW
    assert states() == {id: state for id, state in NOW.items() if state != "retired"}
    assert "3 rule(s) that Cognee had learned" in greeting()
    assert "had learned" not in greeting()
    home.cli("rules", "--confirm", "47ae6a1e5dfc")
    assert states()["47ae6a1e5dfc"] == "in force"
