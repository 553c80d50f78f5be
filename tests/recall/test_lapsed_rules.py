"""Rules that the release of format 2 learned. The sample is that release's own database."""

import json
from pathlib import Path

from cognee_memd.episodes.derivation import VERSION
from tests.harness import wait_for
from tests.store.test_released_formats import put_database

SHOP = "/tmp/scratch/rules/shop"
NOW = {
    "2198997b6c2b": "in force",  # always uv, not pip
    "846a2466c032": "in force",  # every migration needs a rollback, which was pinned
    "e48c66b6d465": "retired",
    "6b2f16d84b2b": "retired",
    "b03367e21bba": "suggested",  # ensure the changelog is updated, said in two chats
    "1b081ca25362": "suggested",  # we are prerelease, we only do patch
    "c951942f897d": "suggested",  # stop adding docstrings to tests
    "0f9818762c36": "suggested",  # use bg-accent instead of bg-card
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
    assert "4 rule(s) that Cognee had learned" in greeting()
    assert "had learned" not in greeting()
    home.cli("rules", "--confirm", "1b081ca25362")
    assert states()["1b081ca25362"] == "in force"
