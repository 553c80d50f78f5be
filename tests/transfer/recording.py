"""The chat that each real agent plays, live in a test and once to record the fixtures.

`python -m tests.transfer.recording` records them again, as is due when a pinned version changes.
"""

import json
import re
import tempfile
from pathlib import Path

from tests.harness import DECISION, Home
from tests.hosts import scenario
from tests.hosts.agents import Claude, Codex
from tests.hosts.model import Say, ScriptedModel

FIXTURES = Path(__file__).with_name("fixtures")
FOLDERS = {"claude-code": ".claude/projects", "codex": ".codex/sessions"}
SAID = [
    (DECISION, scenario.ANSWER),
    ("Which colour is configured?", "I have looked."),
    ("And the timeout?", "Five seconds."),
    ("Try it in a fork.", "Forked."),
]
LONGEST_TEXT = 400
# They repeat the whole request, and with it the host's own prompts.
LEFT_OUT = re.compile(r"api-request|world_state|token_usage_record")


def play(agent):
    scenario.play(agent)
    (agent.project / ".env").write_text("COLOUR=mauve\n")
    full = Say(SAID[1][1] + "\n\nCognee: an earlier chat", agent.full_context)
    agent.ask(SAID[1][0], agent.shell("cat .env; exit 1"), full, resume=True)
    agent.model.fallback = lambda request: Say(SAID[2][1])  # the host compacts first
    agent.ask(SAID[2][0], resume=True)
    if agent.host == "claude-code":
        agent.run("-p", "/cost", "--continue")
    agent.model.script = [Say(SAID[3][1])]
    if agent.host == "codex":
        (file,) = transcripts(agent)
        agent.run("exec", "fork", file.stem[-36:], "--skip-git-repo-check", SAID[3][0])
    else:
        agent.run("-p", SAID[3][0], "--continue", "--fork-session")


def transcripts(agent):
    return sorted(
        (agent.home / FOLDERS[agent.host]).rglob("*.jsonl"), key=lambda f: f.stat().st_mtime
    )


def shortened(value):
    if isinstance(value, dict):
        return {key: shortened(item) for key, item in value.items()}
    if isinstance(value, list):
        return [shortened(item) for item in value[:5]]
    return value[:40] if isinstance(value, str) and len(value) > LONGEST_TEXT else value


def record(kind):
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        home = Home(folder)
        agent = kind(home.path, home.project(), home.env, model)
        play(agent)
        (FIXTURES / kind.host).mkdir(parents=True, exist_ok=True)
        for name, file in zip(("chat", "fork"), transcripts(agent), strict=True):
            text = file.read_text().replace(folder, "/home/user")
            text = text.replace(re.sub(r"[^A-Za-z0-9]", "-", folder), "-home-user")
            rows = [
                row for row in map(json.loads, text.splitlines()) if not LEFT_OUT.match(row["type"])
            ]
            for row in rows:
                if "attachment" in row:  # the machine's description, among others
                    row |= {"attachment": {"type": row["attachment"]["type"]}, "rendered": []}
            lines = "".join(json.dumps(shortened(row)) + "\n" for row in rows)
            (FIXTURES / kind.host / f"{name}.jsonl").write_text(lines)


if __name__ == "__main__":
    for kind in (Claude, Codex):
        record(kind)
