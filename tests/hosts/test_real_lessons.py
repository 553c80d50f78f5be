"""A correction in one real agent's chat is a rule in the other's next."""

import json

import pytest

from cognee_memd.hosts.config.installation import Installation
from cognee_memd.install import connections
from tests.harness import wait_for
from tests.hosts.agents import Claude, Codex
from tests.hosts.model import Call, Say, strings_in, text_of
from tests.hosts.programs import program
from tests.hosts.test_real_sandbox import using
from tests.reader.endpoint import CORRECTION, RULE, lessons_for

pytestmark = [pytest.mark.hosts, pytest.mark.usefixtures("patient_hooks")]
either_way = pytest.mark.parametrize(
    "kinds", [(Claude, Codex), (Codex, Claude)], ids=["from-claude", "from-codex"]
)


def correct(agent, model, *script):
    """In a terminal: a script's prompt makes no rule."""
    model.script = [*script, Say("Amended the commit message.")]
    with agent.interactive() as terminal:
        terminal.enter(CORRECTION)
        terminal.see("Amended the commit message.")


def assert_has_the_rule(agent, model):
    agent.ask("add tenacity", Say("Added."), COGNEE_READER="off")
    assert RULE in model.heard().partition('<cognee-memory kind="lessons">')[2]


@either_way
def test_by_the_agents_own_remember(kinds, home, launch, model):
    first, second = map(launch, kinds)
    plan = connections.plan_setup(Installation(home.env), [first.host], allow_remember=True)
    plan.apply()
    lesson = {"text": RULE, "kind": "rule", "quotes": [CORRECTION]}
    call = Call("mcp__cognee-memd__remember", lesson)
    if first.host == "codex":
        call = using(model, lambda _: ("cognee-memd", "remember", lesson))
    correct(first, model, call)
    assert_has_the_rule(second, model)


@either_way
def test_by_the_background_reader(kinds, cold_home, launch, model):
    home = cold_home
    first, second = map(launch, kinds)
    home.env["PATH"] = first.env["PATH"]
    home.start_forked()
    settings = home.path / ".claude/settings.json"
    provider = {"verbose": True, "env": {"ANTHROPIC_BASE_URL": model.url}}
    settings.write_text(json.dumps(json.loads(settings.read_text()) | provider))
    home.write_settings(
        f"COGNEE_READER={first.program}\nCOGNEE_READER_PROGRAM={program(first.program)}\n"
        "COGNEE_READER_API_KEY=scripted"
    )
    readings = []

    def read(request):
        if "You keep the memory" not in text_of(request):
            return Say("Noted.")
        readings.append(request)
        [text] = [each for each in strings_in(request) if CORRECTION in each]
        return Say(lessons_for(text))

    model.fallback = read
    correct(first, model)
    wait_for(lambda: home.query("SELECT 1 FROM lessons") or "reader" in home.problems(), 120)
    assert "reader" not in home.problems(), home.log()

    [reading] = readings
    tools = [tool.get("name") for tool in reading.get("tools", [])]
    assert set(tools) <= {"apply_patch"}  # Codex always keeps one, and runs read-only
    assert "<cognee-memory" not in text_of(reading)
    assert home.query("SELECT count(*) FROM sessions") == [(1,)]
    spent = {"calls": 1, "input_tokens": 100, "output_tokens": 5}
    assert home.status()["reader"]["today"] == spent
    assert_has_the_rule(second, model)
