"""The real Claude Code's marks and deletions wait for the user."""

import pytest

from tests.harness import DECISION
from tests.hosts.agents import Claude
from tests.hosts.model import Call, Say

pytestmark = [pytest.mark.hosts, pytest.mark.usefixtures("patient_hooks")]

MARK, FORGET = "mcp__cognee-memd__mark", "mcp__cognee-memd__forget"


def test_an_unasked_mark_changes_nothing_and_forgetting_takes_one_yes(home, launch, model):
    claude = launch(Claude)
    id = home.json("remember", DECISION, cwd=home.project())["id"]
    retire = Call(MARK, {"id": id, "action": "retire"})
    for resume in ([], ["--continue"]):  # a script's second prompt is no reply
        model.script = [retire, Say("Summarised.")]
        claude.run("-p", "Summarise the README", *resume, "--allowedTools", MARK)
        assert "nothing was changed yet" in model.heard()
        assert not home.call("show", id=id)["replaced"]

    with claude.interactive(MARK, FORGET) as terminal:
        model.script = [Call(FORGET, {"ids": [id]}), Say("Shall I delete it?")]
        terminal.enter("Forget the note on retries")
        terminal.see(f"the agent asks to delete for good {id}")
        terminal.until(lambda: home.query("SELECT 1 FROM turns WHERE answer LIKE 'Shall I%'"))
        assert home.call("show", id=id)["prompt"] == DECISION
        model.script = [Call(FORGET, {"ids": [id], "confirm": True}), Say("It is gone.")]
        terminal.enter("yes please")
        terminal.see("It is gone.")
    assert "has been forgotten" in home.cli("show", id, check=False).stderr
