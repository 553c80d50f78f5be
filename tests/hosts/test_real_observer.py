"""The observer's calls, through the real Claude Code."""

import json
import os

import pytest

from cognee_memd.cognee.local.observer import Observer
from cognee_memd.settings import Launches
from tests.hosts.model import Say, claude_environment
from tests.hosts.programs import program

pytestmark = [pytest.mark.hosts, pytest.mark.anyio]
ANSWER = '{"nodes": ["gateway"]}'


class Counter:
    """Stands for the store, of which the observer asks only whether it may spend a call."""

    spent = 0

    async def write(self, *_):
        self.spent += 1
        return True


@pytest.mark.parametrize("file", [".claude/settings.json", ".claude.json"])
@pytest.mark.parametrize("verbose", [False, True])
async def test_an_answer_is_paid_for_once_and_used(cold_home, model, monkeypatch, verbose, file):
    home, counter = cold_home, Counter()
    (home.path / ".claude").mkdir()
    files = {".claude/settings.json": {"env": claude_environment(model)}, ".claude.json": {}}
    files[file]["verbose"] = verbose
    for name, content in files.items():
        (home.path / name).write_text(json.dumps(content))
    env = {"HOME": str(home.path), "PATH": os.environ["PATH"]}
    monkeypatch.setattr(os, "environ", env)
    own = {"COGNEE_OBSERVER_CLAUDE": str(program("claude")), "EMBEDDING_MODEL": "unused"}
    home.write_settings("".join(f"{name}={value}\n" for name, value in own.items()))
    settings = Launches().resolve(env)
    observer = Observer(counter, home.path, lambda: settings, None)
    model.fallback = lambda _: Say(f"```json\n{ANSWER}\n```")

    asked = json.dumps({"messages": [{"role": "user", "content": "Name the nodes."}]}).encode()
    for _ in range(2):
        status, reply = await observer.respond("/v1/chat/completions", asked)
        assert status == 200, reply
        assert reply["choices"][0]["message"]["content"] == ANSWER
    assert (counter.spent, len(model.requests)) == (1, 1)
