"""The guard in each agent that can be run."""

import html
import re

import pytest

from tests.harness import DECISION, REASON
from tests.hosts.agents import AGENTS, Copilot, Gemini, OpenCode2
from tests.hosts.model import Say, is_a_step, text_of

pytestmark = pytest.mark.hosts
LATER_DECISIONS = 12
RULE = "Always use uv, not pip."


def guarded(text):
    text = html.unescape(text)  # Gemini CLI escapes what a hook adds
    return re.findall(r'<cognee-memory kind="guard">.*?</cognee-memory>', text, re.DOTALL)


def push_out_of_the_brief(home):
    chat = home.chat()
    chat.turn(RULE)
    for n in range(LATER_DECISIONS):
        name = chr(ord("a") + n) * 5
        home.call(
            "remember",
            text=f"We chose {name} for {name[:4]}, because {name[:3]} was slow. " + f"{name} " * 20,
            cwd=str(chat.cwd),
        )
    home.chat().turn("Tidy the changelog", "The changelog is now in order of date.")


@pytest.mark.parametrize("kind", [*AGENTS, OpenCode2], ids=lambda kind: kind.program)
def test_a_later_chat_is_told_the_reason_as_it_edits_that_line(kind, home, launch, model):
    agent = launch(kind)
    file = agent.project / "checkout.py"
    file.write_text("RETRIES = 3\nTIMEOUT = 5\n")
    read = agent.read("checkout.py")
    agent.ask(DECISION, read, agent.edit("checkout.py", "RETRIES = 3", "RETRIES = 2"), Say("Set."))
    push_out_of_the_brief(home)
    model.requests.clear()

    agent.ask(
        "go on",
        read,
        agent.edit("checkout.py", "TIMEOUT = 5", "TIMEOUT = 9"),
        agent.edit("checkout.py", "RETRIES = 2", "RETRIES = 5"),
        agent.shell("false && pip install tenacity; true"),
        Say("Raised."),
    )

    *_, beside, on_it, last = [text_of(each) for each in model.requests if is_a_step(each)]
    assert REASON not in beside
    assert guarded(beside) == []
    assert [REASON in block for block in guarded(on_it)] == [True]
    assert [RULE in block for block in guarded(last)] == [False, True]
    assert file.read_text() == "RETRIES = 5\nTIMEOUT = 9\n"
    assert home.query("SELECT seq FROM steps WHERE input || output LIKE '%cognee-memory%'") == []


@pytest.mark.parametrize("kind", [*AGENTS, OpenCode2, Gemini, Copilot], ids=lambda k: k.program)
def test_it_looks_at_the_file_before_a_command_changes_it(kind, home, launch, model):
    agent, chat = launch(kind), home.chat()
    chat.prompt(DECISION)
    (agent.project / "checkout.py").write_text("RETRIES = 2\n")
    chat.edit("checkout.py", "RETRIES = 3", "RETRIES = 2")
    chat.answer("Set.")

    agent.ask("go on", agent.shell("perl -pi -e 's/\\d/5/' checkout.py"), Say("Raised."))

    assert [REASON in block for block in guarded(model.heard())] == [True]
