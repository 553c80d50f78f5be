"""Recall that is ready is delivered whatever the writer does, and is seen only if delivered."""

import base64
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest

from tests.harness import DECISION, QUESTION, REASON, context_of, wait_for


def handed(chat, event, **fields):
    return context_of(base64.b64decode(chat.send(event, **fields)["stdout"]))


def ask(chat, **options):
    chat.prompt_id = str(time.time())
    return handed(chat, "UserPromptSubmit", prompt=QUESTION, **options)


@contextmanager
def locked(home):
    with closing(sqlite3.connect(home.state.database, timeout=30)) as other:
        other.execute("BEGIN IMMEDIATE")
        yield


@pytest.fixture
def chat(home):
    """A chat that the store knows, and that has not been told of the decision."""
    chat, earlier = home.chat(), home.chat()
    chat.send("SessionStart", source="resume")
    earlier.send("UserPromptSubmit", prompt=DECISION)
    earlier.send("Stop", last_assistant_message="Done.")
    wait_for(lambda: home.call("search", query="checkout"))
    return chat


def test_a_locked_database_neither_withholds_a_block_nor_repeats_it(home, chat):
    with locked(home):
        assert REASON in ask(chat)
        assert REASON not in ask(chat)

    wait_for(lambda: home.query("SELECT occasion FROM injections") == [("prompt",)])
    assert REASON not in ask(chat)


def test_a_compaction_on_a_locked_database_tells_it_again(home, chat):
    assert REASON in ask(chat)
    wait_for(lambda: home.query("SELECT 1 FROM seen"))

    with locked(home):
        assert REASON in handed(chat, "SessionStart", source="compact") + ask(chat)


def test_a_block_that_comes_after_the_shim_has_gone_is_not_seen(home, chat):
    assert ask(chat, at=time.time() - 10) == ""
    assert REASON in ask(chat)
