"""What a model reads through MCP, and `timeline --since`."""

import json
import time
from datetime import datetime

import pytest

from cognee_memd.base.errors import UserError
from cognee_memd.base.periods import start_of
from cognee_memd.daemon.mcp.gists import LIST_CHARS
from tests.curating.test_tools import tools
from tests.harness import DECISION, QUESTION, REASON

DAY = 86_400


def change(home, prompt, file, days_ago=0):
    chat, at = home.chat(), time.time() - days_ago * DAY
    chat.prompt_id = file
    edit = {"file_path": str(chat.cwd / file), "old_string": "a = 1", "new_string": "a = 2"}
    chat.send("UserPromptSubmit", at, prompt=prompt)
    chat.send("PostToolUse", at, tool_name="Edit", tool_input=edit, tool_response={})
    chat.send("Stop", at, last_assistant_message=f"Changed {file}. " + "It works now. " * 200)


@pytest.mark.anyio
@pytest.mark.parametrize("chat_is_known", [True, False])
async def test_the_open_prompt_is_no_hit(home, chat_is_known):
    home.chat(agent=home.agent()).turn(DECISION)
    chat = home.chat(agent=None if chat_is_known else home.agent())
    chat.turn("The checkout page is blue, as the brand book says.")
    chat.prompt(QUESTION)
    async with tools(home) as call:
        found = await call("search", query=QUESTION)
        explained = await call("why", target=QUESTION)
    assert REASON in found["hits"][0]["text"] and QUESTION not in str(found)
    assert "brand book" in str(found), "the chat's earlier turns are still found"
    assert REASON in str(explained["episodes"][0]) and QUESTION not in str(explained["episodes"])


@pytest.mark.anyio
async def test_nothing_found_is_said(home):
    home.chat().prompt(QUESTION)
    async with tools(home) as call:
        assert await call("search", query=QUESTION) == {"note": "No hits found."}
        assert (await call("why", target=QUESTION))["note"] == "No episodes found."


@pytest.mark.anyio
async def test_lists_are_bounded_and_their_pages_hold_each_entry_once(home):
    for n in range(18):
        change(home, f"Speed up the export of table {n}. " + "It is slow. " * 40, f"t{n}.py")
    ids = sorted(each["id"] for each in home.call("timeline", cwd=str(home.project())))
    async with tools(home) as call:
        for tool, name, asked in (
            ("search", "hits", {"query": "export table"}),
            ("overview", "timeline", {"of": "timeline", "limit": 50}),
        ):
            pages = [await call(tool, **asked)]
            while page := pages[-1].get("next_page"):
                pages.append(await call(tool, page=page, **asked))
            assert len(ids) == 18 and len(pages) > 1
            assert sorted(each["id"] for page in pages for each in page[name]) == ids
            assert all(len(json.dumps(p[name], ensure_ascii=False)) <= LIST_CHARS for p in pages)
            assert f"the last is {len(pages)}" in await call(tool, page=99, **asked)


@pytest.mark.anyio
async def test_lessons_are_found_with_their_writer_until_retired(home):
    said = "port 8080 is taken by my grafana"
    change(home, f"Move the dev server, {said}", "server.py")
    (home.project() / "server.py").write_text("a = 2\n")
    async with tools(home) as call:
        lesson = {"kind": "pitfall", "quotes": [said], "files": ["server.py"]}
        id = (await call("remember", text="Grafana has port 8080.", **lesson))["id"]
        for found in (
            await call("search", query="why not port 8080? grafana?"),
            await call("why", target="server.py:1"),
            await call("overview", of="lessons"),
        ):
            assert [(each["id"], each["writer"]) for each in found["lessons"]] == [(id, "agent")]
        assert "lessons" not in await call("search", query="invoice rounding")
        home.call("retire", id=id, cwd=str(home.project()))
        assert "lessons" not in await call("why", target="server.py")

        await call("remember", text=DECISION)
        assert (await call("search", query=QUESTION))["hits"][0]["writer"] == "agent"


@pytest.mark.anyio
async def test_unfinished_work_is_listed(home):
    chat = home.chat()
    chat.prompt("Add CSV export to the reports page")
    chat.edit("reports.py", "", "import csv")
    chat.bash("pytest", "FAILED test_csv - KeyError: 'total'", ok=False)
    chat.end()
    async with tools(home) as call:
        [left] = (await call("overview", of="work"))["work"]
    assert "CSV export" in left["goal"] and "KeyError" in left["failing"][0]


@pytest.mark.anyio
async def test_the_timeline_starts_where_asked(home):
    change(home, "Rename the cart module", "cart.py", days_ago=5)
    change(home, "Fix the tax rounding", "tax.py")
    root = home.project()
    assert len(home.json("timeline", "--since", "1w", cwd=root)) == 2
    [listed] = home.json("timeline", "--since", "yesterday", cwd=root)
    assert "tax" in listed["trigger"]
    assert "since 2999-01-01" in home.cli("timeline", "--since", "2999-01-01", cwd=root).stdout
    assert "give a date" in home.cli("timeline", "--since", "lately", check=False).stderr
    async with tools(home) as call:
        [entry] = (await call("overview", of="timeline", since="3d"))["timeline"]
        assert entry["id"] == listed["id"]
        assert "give a date" in await call("overview", of="timeline", since="lately")
        assert "only the timeline" in await call("overview", of="rules", since="3d")


def test_a_period_starts_in_local_time():
    now = datetime(2026, 3, 1, 9, 30).timestamp()
    assert start_of("Yesterday", now) == datetime(2026, 2, 28).timestamp()
    assert start_of("today", now) == start_of("2026-03-01", now) == datetime(2026, 3, 1).timestamp()
    assert start_of("36h", now) == now - 1.5 * DAY
    assert start_of("1970-01-02T00:00:00Z", now) == DAY


@pytest.mark.parametrize("since", ["", "3", "-3d", "3m", "2026-02-30", "9" * 30 + "d"])
def test_anything_else_is_no_period(since):
    with pytest.raises(UserError, match="cannot read"):
        start_of(since, time.time())


def test_forgetting_a_rule_by_its_id_keeps_the_rest_of_its_turn(home):
    home.chat().turn("Fix the tax rounding. Never push to main.")
    [rule] = home.json("rules", cwd=home.project())
    home.call("forget", ids=[rule["id"]], cwd=str(home.project()))
    assert home.json("rules", "--all", cwd=home.project()) == []
    prompt = home.call("show", id=rule["memory"])["prompt"]
    assert "tax rounding" in prompt and "push" not in prompt
