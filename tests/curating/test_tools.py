"""Putting memory right, and reading a long turn, as an agent does: through MCP."""

import json
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters

from cognee_memd.rpc.pages import PAGE_CHARS, page_of
from tests.curating.test_marks import OBJECTION, POOL, THREE, decide, last_id, retell


def read(result):
    """Every result is one object with no empty field."""

    def checked(fields):
        assert not [name for name, value in fields.items() if value in (None, "", [], {})]
        return fields

    [content] = result.content
    found = json.loads(content.text, object_hook=checked)
    assert isinstance(found, dict)
    return found


@asynccontextmanager
async def tools(home):
    arguments = ["-m", "cognee_memd", "mcp"]
    server = StdioServerParameters(
        command=sys.executable, args=arguments, env=home.env, cwd=home.project()
    )
    async with Client(server) as client:

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            return result.content[0].text if result.is_error else read(result)

        yield call


@pytest.mark.anyio
async def test_an_agent_puts_a_memory_right(home):
    id = decide(home)
    chat, copy = retell(home)
    chat.turn(OBJECTION, "Sorry about that.")
    async with tools(home) as call:

        async def agreed(tool, **arguments):
            assert "nothing was changed yet" in await call(tool, **arguments)
            chat.answer("Shall I?")
            chat.prompt("yes")
            return await call(tool, **arguments)

        assert (await call("overview", of="disputes"))["disputes"][0]["words"] == OBJECTION
        for action, field, text in (
            ("pin", "pinned", ""),
            ("correct", "correction", POOL),
            ("retire", "replaced", ""),
            ("uphold", "replaced", ""),
        ):
            assert (await agreed("mark", id=id, action=action, text=text))[field]
            assert not (await agreed("mark", id=id, action=action, undo=True)).get(field)
        assert "dispute" not in await agreed("mark", id=id, action="dismiss")
        assert "needs `text`" in await call("mark", id=id, action="correct")
        assert copy in [each["id"] for each in (await call("forget", ids=[id]))["retold_in"]]

        new = (await agreed("remember", text=THREE, replaces=id))["id"]
        assert (await call("show", id=id))["replaced_by"] == new
        assert [each["id"] for each in (await call("overview", of="decisions"))["decisions"]] == [
            new
        ]
        assert {id, new} <= {
            each["id"] for each in (await call("overview", of="timeline"))["timeline"]
        }
        await call("remember", text="Always use uv, not pip.", rule=True)
        assert "uv" in (await call("overview", of="rules"))["rules"][0]["text"]


@pytest.mark.anyio
async def test_a_turn_of_300_calls_is_shown_in_pages_and_whole_as_json(home):
    chat = home.chat()
    chat.prompt("Migrate every table")
    output = {"stdout": "a row was copied\n" * 300, "stderr": ""}
    for n in range(300):
        call = {
            "tool_name": "Bash",
            "tool_input": {"command": f"make t{n}"},
            "tool_use_id": f"c{n}",
        }
        chat.send("PostToolUse", **call, tool_response=output)
    chat.answer("All are migrated.")
    id = last_id(home)

    assert len(home.json("show", id)["steps"]) == 300
    text = home.cli("show", id).stdout
    assert len(text) < 1.5 * PAGE_CHARS and "All are migrated." in text and "--page 2" in text
    async with tools(home) as call:
        first = await call("show", id=id)
        assert len(json.dumps(first)) < 1.1 * PAGE_CHARS and first["answer"] == "All are migrated."
        last = await call("show", id=id, page=first["pages"])
        assert last["first_step"] + len(last["steps"]) == 300
        assert f"its last is {first['pages']}" in await call("show", id=id, page=999)
    assert "make t299" in home.cli("show", id, "--page", first["pages"]).stdout


def test_the_pages_together_hold_everything():
    memory = {
        "id": "a",
        "prompt": "Why so?\n" * 6_000,
        "answer": 'It is "so". ' * 3_000,
        "sayings": [{"place": 2, "text": "理由" * 20_000}],
        "steps": [{"input": str(n) * 3_000} for n in range(9)],
    }
    pages = [page_of(memory, n + 1) for n in range(page_of(memory, 1)["pages"])]
    assert pages[0]["prompt"] and pages[0]["answer"]
    assert all(len(json.dumps(page, ensure_ascii=False)) < 1.1 * PAGE_CHARS for page in pages)
    for field in ("prompt", "answer"):
        assert "".join(page[field] for page in pages) == memory[field]
    assert [step for page in pages for step in page["steps"]] == memory["steps"]
    assert "".join(each["text"] for page in pages for each in page["sayings"]) == "理由" * 20_000
