"""What OpenCode 1 and 2 write down is imported as the turns that their plugins gave."""

import pytest

from tests.harness import DECISION, QUESTION, Home, wait_for
from tests.hosts.agents import OpenCode, OpenCode2
from tests.hosts.model import Say
from tests.transfer.samples import exported, outcomes

pytestmark = [pytest.mark.hosts, pytest.mark.usefixtures("patient_hooks")]


def turns_in(home):
    fields = "id", "session", "prompt", "answer", "steps", "sayings"
    own = (turn for turn in exported(home) if turn["host"] == "opencode")
    return [{name: turn.get(name) for name in fields} for turn in own]


def test_the_history_of_both_versions_in_one_database(home, launch, model, tmp_path):
    home.chat().turn(DECISION)
    for kind in (OpenCode, OpenCode2):  # the second copies the first one's chats
        opencode = launch(kind)
        (opencode.project / "checkout.py").write_text("RETRIES = 3\n")
        model.script = [
            [Say("Let me look."), opencode.shell("echo boom; exit 3")],
            opencode.edit("checkout.py", "absent", "2"),
            opencode.subagent("Find the limit"),
            opencode.shell("touch found"),
            Say("It is two."),
            Say("The limit is two."),
            Say("Forked."),
        ]
        opencode.run(*opencode.prompt_arguments(QUESTION), "--file", "checkout.py")
        opencode.run(*opencode.prompt_arguments("Try another way.", resume=True), "--fork")
    wait_for(lambda: home.query("SELECT count(*) FROM turns WHERE answer != ''") == [(5,)])
    live, history = turns_in(home), home.path / ".local/share/opencode"

    with Home(tmp_path / "empty") as empty:
        empty.start_forked()
        assert outcomes(empty.json("import", "--no-wait", history)) == {"added": 4}
        assert turns_in(empty) == live
    assert [turn["prompt"] for turn in live] == [QUESTION, "Try another way."] * 2
    assert outcomes(home.json("import", "--no-wait", history)) == {"known": 4}
