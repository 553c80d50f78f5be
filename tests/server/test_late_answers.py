"""A server whose recalls outlast a prompt's deadline, as cognee Cloud's often do."""

import base64
import sys
import threading
import time

import pytest

from cognee_memd.recall import late_answers
from tests import patience
from tests.faults.test_time import SHIFTED_DAEMON, shift_clock
from tests.harness import DECISION, QUESTION, REASON, wait_for
from tests.server.launching import found, server_status, turn_id, use

ASKED = "Set the checkout retry limit"
FONT, QUEUE = "Why do invoices use the Inter font?", "Why is the refund queue called pelican?"
# Patient hooks, but the server's real deadline.
DAEMON = f"""
import runpy
runpy.run_path({patience.__file__!r})["stretch_deadlines"]()
from cognee_memd.recall import at_prompt
at_prompt.SERVER_SECONDS /= {patience.TIMES}
{SHIFTED_DAEMON}"""


class Slow:
    """A second home, on a server that answers no prompt until it is let."""

    def __init__(self, home, fake):
        self.home, self.fake, self.let = home, fake, threading.Event()
        fake.fault = lambda request: self.hold() if request.route == "POST recall" else None

    def hold(self):
        self.let.wait(60)

    def is_asked(self, question):
        return any(request.body.get("query") == question for request in self.fake.requests)

    def answer(self):
        """Return when the answers are in: a search that began after them has ended."""
        self.let.set()
        wait_for(lambda: not server_status(self.home)["recall_paused"])
        for _ in range(3):
            found(self.home, "invoice font")


@pytest.fixture
def slow(connected, fake, teammate):
    chat = connected.chat("author")
    chat.turn(ASKED, DECISION)
    chat.turn("Pick the invoice font", "Invoices use the Inter font as its digits are tabular.")
    chat.turn("Name the refund queue", "The refund queue is called pelican, for its big pouch.")
    connected.call("sync")
    use(teammate, fake.settings)
    teammate.patient = True
    shift_clock(teammate, 0)
    teammate.spawn(sys.executable, "-c", DAEMON, "serve")
    teammate.wait_until_up()
    assert found(teammate, "invoice font")
    server = Slow(teammate, fake)
    yield server
    server.let.set()


def test_a_late_answer_goes_once_to_that_chats_next_hook_and_names_its_prompt(slow):
    chat, other = slow.home.chat(), slow.home.chat()
    assert chat.prompt(QUESTION) == chat.bash("make") == ""
    slow.answer()
    assert other.bash("make") == ""
    subagent = {"tool_name": "Bash", "tool_input": {"command": "make"}, "agent_id": "a1"}
    assert REASON not in chat.fire("PostToolUse", **subagent, tool_use_id="1", tool_response={})
    assert REASON not in chat.answer("I cannot tell.")  # that hook carries no context
    handed = wait_for(lambda: chat.bash("ls"))
    assert f"A late answer to the earlier prompt “{QUESTION}”" in handed and REASON in handed
    wait_for(lambda: slow.home.query("SELECT why FROM injected") == [(late_answers.LATE,)])
    assert chat.prompt(QUESTION) == ""
    slow.answer()
    assert chat.bash("make") == ""


def test_a_slow_server_is_asked_but_not_waited_for_until_it_is_quick_again(slow):
    slow.home.chat().prompt(FONT)
    slow.let.set()
    wait_for(lambda: not server_status(slow.home)["recall_paused"])
    assert server_status(slow.home)["recall_slow"]
    slow.let.clear()
    chat = slow.home.chat()
    assert chat.prompt(QUESTION) == ""
    wait_for(lambda: slow.is_asked(QUESTION))
    assert not server_status(slow.home)["recall_paused"]  # as it would be, had the prompt waited
    slow.let.set()
    assert REASON in wait_for(lambda: chat.bash("make"))
    wait_for(lambda: REASON in slow.home.chat().prompt(QUESTION))


def test_only_the_last_two_prompts_are_answered_and_nothing_twice(slow):
    chat, twice = (slow.home.chat(env={"COGNEE_CAPTURE": "false"}) for _ in range(2))
    for question in (QUESTION, FONT, QUEUE):
        assert chat.turn(question) == ""
    assert twice.turn(QUESTION) == twice.turn(QUESTION) == ""
    slow.answer()
    handed = chat.prompt("go on")
    assert ("tabular" in handed, "pouch" in handed, REASON in handed) == (True, True, False)
    assert twice.prompt(QUESTION).count(REASON) == 1


@pytest.mark.parametrize("change", ["none", "forget", "switch", "key", "end", "age"])
def test_a_late_answer_is_dropped_when_things_have_changed(slow, connected, fake, change):
    chat = slow.home.chat(agent=slow.home.agent())
    chat.prompt(QUESTION)
    slow.answer()
    if change == "forget":
        slow.home.call("forget", ids=[turn_id(connected, ASKED)])
    elif change == "switch":
        slow.home.cli("datasets", "switch", "payments")
    elif change == "key":
        chat.env |= fake.account("member")
    elif change == "end":
        chat.end()
    later = late_answers.KEPT_SECONDS + 1 if change == "age" else 0
    shift_clock(slow.home, later)
    call = {"tool_name": "Bash", "tool_input": {"command": "make"}}
    reply = chat.send("PostToolUse", at=time.time() + later, **call)
    assert (REASON.encode() in base64.b64decode(reply["stdout"])) == (change == "none")
