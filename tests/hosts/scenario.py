"""One turn that every real agent plays, live in the tests and once to record the fixtures.

`python -m tests.hosts.scenario` records them again, as is due when a pinned version changes.
"""

import base64
import json
import os
import shutil
import socketserver
import tempfile
import threading
from pathlib import Path

from cognee_memd.hosts import HOSTS
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.install import connections
from tests.harness import DECISION, Home
from tests.hosts.agents import AGENTS, Copilot, Gemini
from tests.hosts.model import Say, ScriptedModel

FIXTURES = Path(__file__).with_name("fixtures")
FAILING = "echo 'FAILED test_checkout: 503 on attempt 3'; exit 1"
PASSING = "echo '1 passed' | tee result.txt"
ANSWER = "The retry limit is now two."


def play(agent):
    (agent.project / "checkout.py").write_text("RETRIES = 3\n")
    agent.ask(
        DECISION,
        [agent.shell(FAILING), agent.shell("ls")],
        agent.read("checkout.py"),
        agent.edit("checkout.py", "RETRIES = 3", "RETRIES = 2"),
        agent.shell(PASSING),
        Say(ANSWER),
    )


def as_heard(answer, host):
    return answer if HOSTS[host].passes_on_answers else ""


def assert_stored(home, host):
    assert home.query("SELECT host, project_name FROM sessions") == [(host, "shop")]
    answer = as_heard(ANSWER, host)
    assert home.query("SELECT prompt, answer, closed FROM turns") == [(DECISION, answer, 1)]
    query = "SELECT action, ok, input, output, files FROM steps WHERE action != 'read' ORDER BY seq"
    failure, edit, success = home.query(query)  # `ls` is passed over
    assert failure[:3] == ("shell", 0, FAILING)
    assert "503 on attempt 3" in failure[3]
    assert (*edit[:2], json.loads(edit[4])) == ("edit", 1, ["checkout.py"])
    assert edit[2].endswith("checkout.py\n-RETRIES = 3\n+RETRIES = 2")
    assert (*success[:3], success[3].strip()) == ("shell", 1, PASSING, "1 passed")


class Recorder(socketserver.StreamRequestHandler):
    """Stands where the daemon would, and keeps each payload."""

    def handle(self):
        request = json.loads(self.rfile.readline())
        if request["method"] == "hook":
            self.server.payloads.append(json.loads(base64.b64decode(request["params"]["payload"])))
        self.wfile.write(b'{"jsonrpc":"2.0","id":1,"result":{"stdout":""}}\n')


def record(kind):
    with tempfile.TemporaryDirectory() as folder, ScriptedModel() as model:
        home = Home(folder, PATH=f"{Path(shutil.which('node')).parent}:{os.defpath}")
        agent = kind(home.path, home.project(), home.env, model)
        connections.plan_setup(Installation(home.env), [kind.host], trusted=["codex"]).apply()
        with socketserver.UnixStreamServer(str(home.state.socket), Recorder) as recorder:
            recorder.payloads = []
            threading.Thread(target=recorder.serve_forever, daemon=True).start()
            play(agent)
            recorder.shutdown()
    lines = "".join(json.dumps(payload) + "\n" for payload in recorder.payloads)
    in_claudes_names = "".join(c if c.isalnum() else "-" for c in folder)
    lines = lines.replace(folder, "/home/user").replace(in_claudes_names, "-home-user")
    (FIXTURES / f"{kind.host}.jsonl").write_text(lines.replace(folder[1:], "home/user"))


if __name__ == "__main__":
    for kind in (*AGENTS, Gemini, Copilot):
        record(kind)
