"""An agent's words are shown as the agent's, also after an export and an import."""

import pytest

from cognee_memd.base.errors import UserError
from tests.curating.test_marks import POOL, decide
from tests.harness import QUESTION, Home, context_of

NOTE = "We pin libfoo to 2.3 because 2.4 leaks descriptors."
RULE = "Never push to main or release."


def check_labels(home, id, note):
    handed = home.chat().prompt(QUESTION)
    assert f"Agent's correction: “{POOL}”" in handed and "User's correction" not in handed
    handed = home.chat().prompt("Why did we pin libfoo to 2.3?")
    assert "Agent's note" in handed and "User" not in handed
    brief = context_of(home.chat().fire("SessionStart", source="startup"))
    assert f"{RULE} (an agent's words, which the user accepted)" in brief
    assert "Agent's correction" in home.cli("show", id).stdout
    assert "Agent's note" in home.cli("show", note).stdout
    assert "Agent's correction" in home.cli("search", "connection pool", cwd=home.project()).stdout
    assert home.call("search", query="libfoo", cwd=str(home.project()))[0]["host"] == "agent"
    assert [rule["source"] for rule in home.call("rules", cwd=str(home.project()))] == ["agent"]


def test_an_agents_correction_note_and_rule_are_labelled(home, tmp_path):
    id, here = decide(home), str(home.project())
    home.chat().turn("never push to main")
    (rule,) = home.call("rules", cwd=here)
    note = home.call("remember", text=NOTE, as_chat=True, cwd=here)["id"]
    for memory, text in ((id, POOL), (rule["id"], RULE)):
        with pytest.raises(UserError, match="nothing was changed yet"):
            home.call("correct", id=memory, text=text, as_chat=True)
    home.cli("proposals", "accept", "--all")
    (backup := tmp_path / "backup.jsonl").write_text(home.cli("export").stdout)
    check_labels(home, id, note)

    with Home(tmp_path / "other") as other:
        other.patient, other.project = home.patient, home.project
        other.start_forked()
        other.cli("import", backup, "--mine")
        check_labels(other, id, note)
