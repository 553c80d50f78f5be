"""In the default mode, nothing leaves the machine once the model is there."""

import sys
import time

import pytest
from mcp import Client, StdioServerParameters

from tests.harness import DECISION, MODEL_CACHE, QUESTION, REASON, Home, fetch_model, wait_for
from tests.network import Trace, device_ids

pytestmark = [pytest.mark.model, pytest.mark.skipif(sys.platform != "linux", reason="strace")]

LINGER_SECONDS = 15  # telemetry is sent in batches, some seconds after a library loads


@pytest.mark.anyio
@pytest.mark.timeout(600)
async def test_a_whole_chat_with_the_model_opens_no_network_socket(tmp_path):
    fetch_model()
    trace = Trace(tmp_path)
    with Home(tmp_path / "home", HF_HOME=str(MODEL_CACHE)) as home:
        del home.env["HF_HUB_OFFLINE"]
        home.launcher = trace.launcher
        (home.project() / "checkout.py").write_text("def retry(): ...\n")
        chat = home.chat()
        chat.start()  # through the relay, which starts the daemon
        home.wait_until_up()
        home.cli("index", home.project())
        chat.prompt(DECISION)
        chat.before_read("checkout.py")
        chat.edit("checkout.py", "RETRIES = 3", "RETRIES = 2")
        chat.bash("pytest", "1 failed", ok=False)
        chat.answer("The limit is now two.")
        chat.end()
        home.wait_for_model()
        loaded = time.monotonic()
        assert REASON in home.chat().turn(QUESTION)
        assert REASON in home.cli("search", QUESTION, cwd=home.project()).stdout
        home.cli("doctor", check=False)
        program, *arguments = [*trace.launcher, sys.executable, "-m", "cognee_memd", "mcp"]
        mcp = StdioServerParameters(command=program, args=arguments, env=home.env, cwd=chat.cwd)
        async with Client(mcp) as client:
            assert REASON in (await client.call_tool("search", {"query": QUESTION})).content[0].text
        wait_for(lambda: time.monotonic() > loaded + LINGER_SECONDS)
        home.cli("stop")

    for traced in ('"cognee_memd.capture.relay"', '"serve"', '"mcp"', '"search"'):
        assert traced in trace.text()
    assert (trace.socket_families(), trace.addresses(), device_ids(home)) == (
        {"AF_UNIX"},
        set(),
        [],
    )
