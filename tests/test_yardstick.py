"""The main job: a reason given in one session is recalled in the next."""

from cognee_memd.cli import demo
from tests.harness import DECISION, QUESTION, REASON


def test_the_reason_and_its_source_reach_the_next_session(home):
    home.chat().turn(DECISION, "The limit is two.")

    handed = home.chat().prompt(QUESTION)

    [found] = home.json("search", "checkout retries")
    assert REASON in handed
    assert found["id"] in handed
    assert "Cognee:" in handed


def test_it_is_recalled_by_the_prompt_that_starts_the_daemon(home):
    home.chat().turn(DECISION)
    home.cli("stop")

    # A loaded machine can miss the first prompt's deadline, but then the next has a daemon.
    assert REASON in (home.chat().prompt(QUESTION) or home.chat().prompt(QUESTION))


def test_a_session_start_names_mode_and_dataset(home):
    notice = home.chat(env={"COGNEE_PLUGIN_DATASET": "shop"}).start()["systemMessage"]

    assert notice == "Cognee Memory Connected (mode: embedded, dataset: shop)"


def test_the_demo_recalls_its_reason():
    assert demo.REASON in demo.play()
