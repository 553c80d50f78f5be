"""The main job: a reason given in one session is recalled in the next."""

from cognee_memd.cli import demo
from tests import patience
from tests.harness import DECISION, QUESTION, REASON, context_of


def test_the_reason_and_its_source_reach_the_next_session(home):
    home.chat().turn(DECISION, "The limit is two.")

    handed = home.chat().prompt(QUESTION)

    [found] = home.json("search", "checkout retries")
    assert REASON in handed
    assert found["id"] in handed
    assert "Cognee:" in handed


def test_it_is_recalled_by_the_prompt_that_starts_the_daemon(home, tmp_path):
    home.chat().turn(DECISION)
    home.cli("stop")
    assert not home.is_up()

    asking = home.chat().payload("UserPromptSubmit", prompt=QUESTION)
    reply = home.hook(asking, shim=patience.starting_shim(tmp_path))

    assert REASON in context_of(reply)


def test_a_session_start_names_mode_and_dataset(home):
    notice = home.chat(env={"COGNEE_PLUGIN_DATASET": "shop"}).start()["systemMessage"]

    assert notice == "Cognee Memory Connected (mode: embedded, dataset: shop)"


def test_the_demo_recalls_its_reason():
    shown = demo.play()
    assert demo.REASON in shown.handed
    assert demo.REASON in shown.warned
    assert demo.RULE in shown.notice
    assert demo.RULE in shown.brief
