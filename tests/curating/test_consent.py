"""An agent's mark or deletion waits for the user. This process stands for the agent."""

import json
import sys
import time

import pytest

from cognee_memd.base.errors import UserError
from cognee_memd.daemon.chats import REPLY_SECONDS
from tests.curating.test_marks import POOL, THREE, decide, last_id, retell
from tests.curating.test_tools import tools

WAITS = "nothing was changed yet"


def at_work(home, **options):
    chat = home.chat(**options)
    chat.prompt("Summarise the README")
    return chat


def is_let_through(home, id):
    try:
        return home.call("retire", id=id, pid=home.caller, as_chat=True)["replaced"]
    except UserError as error:
        assert WAITS in str(error) and not home.call("show", id=id)["replaced"]
        return False


@pytest.fixture
def id(home):
    home.caller = home.agent().pid  # a child of this process, as an MCP server is of its agent
    return decide(home)


@pytest.mark.anyio
async def test_an_unasked_agent_changes_nothing_through_mcp(home, id):
    home.chat().turn("never push to main")
    (rule,) = home.call("rules", cwd=str(home.project()))
    before = home.call("show", id=id)
    chat = at_work(home)
    async with tools(home) as call:
        for _ in range(2):
            assert WAITS in await call("mark", id=rule["id"], action="retire")
            assert WAITS in await call("mark", id=id, action="correct", text=POOL)
            assert WAITS in await call("forget", ids=[id], confirm=True)
            assert WAITS in await call("remember", text=THREE, replaces=id)
    told = json.loads(chat.answer("Summarised."))["systemMessage"].split("\n")
    assert len(told) == 4 and f"asks to retire {rule['id']} (“never push to main”)" in told[0]

    chat.turn("no")
    assert home.call("show", id=id) == before
    assert home.call("rules", cwd=str(home.project())) == [rule]
    assert home.status()["proposals"] == 4 and "4 proposed changes" in home.cli("status").stdout
    assert "4 proposed change" in home.chat().start()["systemMessage"]
    home.cli("proposals", "decline", "--all")
    assert home.json("proposals") == [] and home.call("show", id=id) == before


def test_nor_through_the_command_in_its_shell(home, id):
    before = home.call("show", id=id)
    at_work(home)
    for command in (
        ("pin", id),
        ("correct", id, POOL),
        ("retire", id),
        ("disputes", "uphold", id),
        ("rules", "--reject", id),
        ("forget", id, "--yes"),
        ("remember", THREE, "--replaces", id),
    ):
        assert WAITS in home.cli(*command, check=False).stderr, command
    for command in (("proposals",), ("proposals", "accept", home.call("proposals")[0]["id"])):
        assert "only the user" in home.cli(*command, check=False).stderr
    assert home.call("show", id=id) == before


def test_the_same_change_goes_through_after_a_reply_and_no_other(home, id):
    chat = at_work(home)
    assert not is_let_through(home, id)
    chat.answer("May I retire it?")
    chat.prompt("ja")
    assert WAITS in home.cli("pin", id, check=False).stderr
    assert is_let_through(home, id)
    assert "Cognee let the agent retire" in chat.answer("Retired.")
    assert [each["change"] for each in home.json("proposals")] == ["pin"]


@pytest.mark.parametrize("capture", ["true", "false"])
def test_only_the_users_own_next_prompt_is_a_reply(home, id, capture):
    chat = at_work(home, env={"COGNEE_CAPTURE": capture})
    assert WAITS in home.cli("retire", id, check=False).stderr
    chat.fire("UserPromptSubmit", prompt="and the changelog too")  # typed while the agent works
    assert not is_let_through(home, id)
    chat.fire("Stop", last_assistant_message="May I?", session_crons=[{"prompt": "yes, go on"}])
    for prompt in ("yes, go on", "<task-notification>done</task-notification>"):
        chat.prompt(prompt)
        assert not is_let_through(home, id)
        chat.answer("May I?")
    home.chat().turn("yes")  # another chat
    chat.turn("no")
    chat.prompt("Now the tests")
    assert not is_let_through(home, id)
    chat.answer("May I?")
    chat.prompt("yes")
    assert is_let_through(home, id)


def test_a_reply_long_after_is_none(home, id):
    chat = at_work(home)
    assert not is_let_through(home, id)
    chat.answer("May I?")
    chat.send("UserPromptSubmit", at=time.time() + REPLY_SECONDS + 1, prompt="Good morning")
    assert not is_let_through(home, id)


def test_a_scripts_prompt_is_no_reply(home, id):
    agent = home.spawn(sys.executable, "-c", "import time; time.sleep(600)", "-p")
    chat = at_work(home)
    assert not is_let_through(home, id)
    chat.answer("May I?")
    home.chat(chat.name, agent=agent).turn("yes")
    chat.fire("UserPromptSubmit", prompt="<task-notification>done</task-notification>")
    assert not is_let_through(home, id)


def test_an_answer_to_a_dialog_is_a_reply(home, id):
    chat = at_work(home)
    assert not is_let_through(home, id)
    chat.tool("AskUserQuestion", {}, {"answers": {"Retire it?": "Yes"}})
    assert is_let_through(home, id)


@pytest.mark.anyio
async def test_forgetting_is_one_question_and_one_yes(home, id):
    _, copy = retell(home)
    chat = home.chat()
    chat.prompt("Forget the retries")
    async with tools(home) as call:
        await call("forget", ids=[id])
        assert "asks to delete for good" in chat.answer("Delete these two?")
        chat.prompt("yes")
        assert (await call("forget", ids=[id, copy], confirm=True))["forgotten"] == [id, copy]
    assert home.call("proposals") == []


def test_with_no_chat_an_mcp_call_waits_for_the_terminal(home, id):
    secret = "gh" + "p_" + "x7Kq" * 9
    with pytest.raises(UserError, match="No chat is known"):
        home.call("correct", id=id, text=f"{POOL} {secret}", as_chat=True)
    assert home.files_holding(secret) == []
    assert POOL in home.cli("proposals").stdout
    home.cli("proposals", "accept", home.json("proposals")[0]["id"])
    assert f"Agent's correction\n  {POOL}" in home.cli("show", id).stdout
    home.cli("correct", id, "It was the pool.")
    assert not home.call("show", id=id)["corrected_by_agent"]
    assert "no proposal has the id" in home.cli("proposals", "accept", "x", check=False).stderr


def test_an_accepted_replacement_is_saved_as_the_agents_in_the_old_memorys_project(home, id):
    with pytest.raises(UserError, match=WAITS):
        home.call("remember", text=THREE, replaces=id, as_chat=True)
    assert last_id(home) == id
    home.cli("proposals", "accept", "--all")
    note = home.call("show", id=home.call("show", id=id)["replaced_by"])
    assert (note["prompt"], note["host"], note["project"]) == (THREE, "agent", "shop")


def test_an_imports_proposal_is_accepted_in_the_same_way(home, id, tmp_path):
    (line,) = [each for each in home.cli("export").stdout.splitlines() if id in each]
    file = tmp_path / "theirs.jsonl"
    file.write_text(home.cli("export").stdout.replace(line, line[:-1] + ',"replaced":true}'))
    home.cli("import", file)
    (proposal,) = home.json("proposals")
    assert (proposal["source"], proposal["change"]) == ("import", "retire")
    home.cli("proposals", "accept", proposal["id"])
    assert home.call("show", id=id)["replaced"]


def test_an_agents_note_or_proposal_keeps_hidden_what_its_chat_hid(home, id):
    home.chat().prompt("The customer is <private>Bluefin Holdings</private>")
    home.cli("remember", "Bluefin Holdings wants invoices by post.")
    assert WAITS in home.cli("correct", id, "It was for Bluefin Holdings.", check=False).stderr
    assert "invoices by post" in home.call("show", id=last_id(home))["prompt"]
    assert home.files_holding("Bluefin") == []


def test_the_command_without_a_yes_is_the_first_ask(home, id):
    chat = at_work(home)
    assert "ask the user" in home.cli("forget", id, check=False).stderr
    chat.answer("Delete it?")
    chat.prompt("yes")
    assert home.json("forget", id, "--yes")["forgotten"] == [id]


def test_a_command_that_the_agents_turn_left_running_waits_too(home, id):
    chat = at_work(home)
    time.sleep(0.05)  # a process's start is known only to a clock tick
    background = home.agent()
    time.sleep(0.05)
    chat.answer("Started it.")

    with pytest.raises(UserError, match=WAITS):
        home.call("forget", ids=[id], pid=background.pid)
    assert home.json("forget", id, "--yes")["forgotten"] == [id]
