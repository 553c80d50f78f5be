"""The main job: a reason given in one session is recalled in the next."""

import time

from cognee_memd.cli import demo
from cognee_memd.daemon.methods.hooks import RECALL_SECONDS
from tests.harness import DECISION, QUESTION, REASON, wait_for


def test_the_reason_and_its_source_reach_the_next_session(home):
    home.chat().turn(DECISION, "The limit is two.")

    handed = home.chat().prompt(QUESTION)

    [found] = home.json("search", "checkout retries")
    assert REASON in handed
    assert found["id"] in handed
    assert "Cognee:" in handed


def test_it_is_recalled_by_the_prompt_that_starts_the_daemon(home):
    home.chat().turn(DECISION)

    def ask_with_no_daemon():
        home.wait_until_up()
        home.cli("stop")
        assert not home.is_up()
        began = time.monotonic()
        handed = home.chat().prompt(QUESTION)
        # Silence is excused only when a busy machine used up the prompt's time.
        assert handed or time.monotonic() - began >= RECALL_SECONDS["prompt"]
        return handed

    assert REASON in wait_for(ask_with_no_daemon)


def test_a_session_start_names_mode_and_dataset(home):
    notice = home.chat(env={"COGNEE_PLUGIN_DATASET": "shop"}).start()["systemMessage"]

    assert notice == "Cognee Memory Connected (mode: embedded, dataset: shop)"


def test_the_demo_recalls_its_reason():
    asked, editing = demo.sessions()
    assert demo.REASON in asked
    assert demo.REASON in editing


def test_the_demo_asks_again_when_a_hook_runs_out_of_time(monkeypatch):
    late, read = [b"", b""], demo.context_in
    monkeypatch.setattr(demo, "context_in", lambda reply: read(late.pop() if late else reply))

    assert demo.REASON in demo.play()
