import re
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from tests.curating.test_tools import read
from tests.harness import DECISION, QUESTION, REASON
from tests.mcp_client import COMMAND


@pytest.mark.anyio
async def test_a_real_client_lists_and_calls_every_tool(home):
    chat = home.chat()
    chat.start()  # this process stands for the agent that runs the server
    server = StdioServerParameters(
        command=COMMAND[0], args=COMMAND[1:], env=home.env, cwd=home.project()
    )
    called = set()
    async with Client(server) as client:

        async def call(tool, **arguments):
            called.add(tool)
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            return read(result)

        id = (await call("remember", text=DECISION))["id"]
        assert [hit["id"] for hit in (await call("search", query=QUESTION))["hits"]] == [id]
        assert (await call("show", id=id))["prompt"] == DECISION
        assert REASON in str(await call("why", target=QUESTION))
        assert (await call("learn", reading="lapsed"))["added"] == 0
        assert len((await call("sync"))["sessions"]) == 1
        assert "agent_sessions" in str(await call("datasets"))

        assert (await client.call_tool("mark", {"id": id, "action": "pin"})).is_error
        chat.prompt("yes")
        assert (await call("mark", id=f"[{id}]", action="pin"))["pinned"]
        assert [each["id"] for each in (await call("overview", of="decisions"))["decisions"]] == [
            id
        ]

        assert (await call("forget", ids=[id]))["would_forget"][0]["id"] == id
        assert (await call("status"))["stored"]["turns"] == 2
        chat.prompt("yes")
        await call("forget", ids=[id], confirm=True)
        gone = await client.call_tool("show", {"id": id})
        assert gone.is_error
        assert "has been forgotten" in gone.content[0].text

        await call("datasets", switch_to="other")
        assert (await call("status"))["dataset"] == "other"
        listed = {tool.name: tool.annotations for tool in (await client.list_tools()).tools}
        assert listed.keys() == called and listed["mark"].destructive_hint


@pytest.mark.anyio
async def test_an_agent_reads_the_unread_chats(home):
    home.chat().turn("8080 is taken by my grafana", "The server now listens on 8081.")
    server = StdioServerParameters(
        command=COMMAND[0], args=COMMAND[1:], env=home.env, cwd=home.project()
    )
    async with Client(server) as client:

        async def learn(**arguments):
            return read(await client.call_tool("learn", arguments))

        request = await learn()
        turn, reading = re.search(r"## turn (\w+)", request["text"])[1], request["reading"]
        quotes = [{"turn": turn, "speaker": "user", "text": "8080 is taken by my grafana"}]
        lesson = {"kind": "pitfall", "statement": "Grafana has port 8080.", "quotes": quotes}
        assert (await learn(reading=reading, lessons=[lesson]))["added"] == 1
        assert "No chat" in (await learn())["note"]
    assert [each["writer"] for each in home.json("lessons", cwd=home.project())] == ["agent"]


def test_it_leaves_when_its_client_does(cold_home):
    # As in thedotmack/claude-mem#1089.
    server = cold_home.spawn(*COMMAND, stdin=subprocess.DEVNULL)

    assert server.wait(60) == 0
