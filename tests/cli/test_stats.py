"""`stats` counts what the hooks really printed, and the credits that answers really gave."""

from datetime import date, timedelta

import pytest

from cognee_memd.base.errors import UserError
from tests.harness import DECISION, QUESTION, context_of, wait_for


@pytest.fixture
def memory(home):
    return home.call("remember", text=DECISION, cwd=str(home.project()))["id"]


def stats_of(home, blocks, **params):
    """The ledger writes in the background."""
    wait_for(lambda: home.query("SELECT count(*) FROM injections") == [(blocks,)])
    return home.call("stats", **params)


def told(chat):
    block = chat.prompt(QUESTION)
    assert block
    return block


def test_it_counts_each_occasions_characters_and_credits(home, memory):
    briefed, crediting, silent = home.chat(), home.chat(), home.chat()
    brief = context_of(briefed.fire("SessionStart", source="startup"))
    briefed.turn("go ahead", f"Done.\nCognee: two retries [{memory}]")
    asked = told(crediting) + told(silent)
    crediting.answer(f"The gateway.\nCognee: two retries [{memory}]")
    crediting.turn("go ahead", f"Done.\nCognee: two retries, again [{memory}]")
    silent.answer(DECISION)

    report = stats_of(home, 3)

    used = {name: tally for name, tally in report["occasions"].items() if tally["blocks"]}
    assert used == {
        "prompt": {"blocks": 2, "characters": len(asked), "with_memories": 2, "credited": 1},
        "brief": {"blocks": 1, "characters": len(brief), "with_memories": 1, "credited": 1},
    }
    assert report["total"]["characters"] == len(brief + asked)
    assert home.json("stats") == report
    lines = [line.split() for line in home.cli("stats").stdout.splitlines()]
    sizes = [f"{len(text):,}" for text in (asked, brief, asked + brief)]
    assert ["day", "prompt", "brief", "all", "credited"] in lines
    assert ["total", *sizes, "2", "of", "3"] in lines


def test_a_credit_counts_only_for_what_that_chat_had_been_handed(home, memory):
    chat = home.chat()
    chat.turn("go ahead", f"Done.\nCognee: a guess [{memory}]")
    told(chat)
    chat.answer("Done.\nCognee: made up [0123456789ab]")
    home.chat().turn("go ahead", f"Done.\nCognee: another chat [{memory}]")

    total = stats_of(home, 1)["total"]

    assert (total["with_memories"], total["credited"]) == (1, 0)


def test_a_memory_that_was_handed_twice_credits_the_later_block(home, memory):
    chat = home.chat()
    told(chat)
    chat.answer("Done.")
    assert context_of(chat.fire("SessionStart", source="compact"))
    chat.turn("go ahead", f"Done.\nCognee: two retries [{memory}]")

    report = stats_of(home, 2)

    assert (report["total"]["credited"], report["occasions"]["prompt"]["credited"]) == (1, 0)


def test_days_datasets_and_projects_are_kept_apart(home, memory):
    old, new = told(home.chat()), told(home.chat())
    stats_of(home, 2)
    noon = f"{date.today() - timedelta(3)} 12:00"
    home.execute("UPDATE injections SET time = strftime('%s', ?, 'utc') WHERE seq = 1", noon)
    [(project,)] = home.query("SELECT DISTINCT project FROM sessions")

    days = home.call("stats", days=4, project=project)["days"]

    assert [day["total"]["characters"] for day in days] == [len(old), 0, 0, len(new)]
    assert days[0]["day"] == noon[:10]
    assert home.call("stats", days=3)["total"]["blocks"] == 1
    assert home.call("stats", project="another")["total"]["blocks"] == 0
    assert "Nothing was injected from other" in home.cli("stats", "--dataset", "other").stdout


def test_forgetting_keeps_the_cost_and_drops_the_credit(home, memory):
    chat = home.chat()
    size = len(told(chat))
    chat.answer(f"The gateway.\nCognee: two retries [{memory}]")
    assert stats_of(home, 1)["total"]["credited"] == 1

    home.call("forget", ids=[memory])

    total = home.call("stats")["total"]
    assert total == {"blocks": 1, "characters": size, "with_memories": 0, "credited": 0}


@pytest.mark.parametrize("days", [0, 367, "many"])
def test_a_period_out_of_range_is_refused(home, days):
    with pytest.raises(UserError, match="days"):
        home.call("stats", days=days)
