"""Recall that is ready is delivered whatever the writer does, and is seen only if delivered."""

import base64
import os
import sqlite3
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import fields

import anyio
import msgspec
import pytest

from cognee_memd.capture import spool
from cognee_memd.daemon.methods.hooks import Hooks
from cognee_memd.daemon.wiring import Daemon
from cognee_memd.rpc.messages import HookParams
from cognee_memd.store.database import MAX_BATCH
from tests.faults.test_storage import linux_only, writes_failing
from tests.harness import DECISION, QUESTION, REASON, context_of, hook_params, wait_for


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


@pytest.mark.parametrize("trouble", [locked, pytest.param(writes_failing, marks=linux_only)])
def test_a_chat_that_cannot_be_stored_is_told_once(home, chat, trouble):
    new, other = home.chat(), home.chat()
    with trouble(home):
        assert REASON in ask(chat)
        assert REASON in ask(new)
        assert REASON not in ask(new)
        assert REASON in ask(other)

    wait_for(lambda: not home.status()["pending"])
    assert REASON not in ask(new)
    told = "SELECT occasion FROM injections JOIN sessions AS s ON s.seq = session WHERE name = ?"
    wait_for(lambda: home.query(told, new.name) == [("prompt",)])


def test_a_daemon_that_starts_on_a_locked_database_recalls(home, chat):
    home.kill()
    with locked(home):
        home.start_forked()
        assert REASON in ask(home.chat())


@pytest.mark.anyio
async def test_a_busy_writer_withholds_no_block_and_loses_no_prompt(home, chat, monkeypatch):
    """The daemon runs in this process, since nothing outside it can keep its writer busy."""
    home.kill()
    monkeypatch.setattr(os, "environ", home.env)
    daemon, free = Daemon(home.state, MAX_BATCH), threading.Event()
    hooks = Hooks(**{part.name: getattr(daemon, part.name) for part in fields(Hooks)})
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(daemon.store.run)
        await daemon.store.write(lambda db: None)
        tasks.start_soon(daemon.store.write, lambda db: free.wait(20))
        replies = []
        for asker in (chat, home.chat()):
            sent = hook_params(asker.payload("UserPromptSubmit", prompt=QUESTION), env=home.env)
            replies.append(await hooks.answer(msgspec.convert(sent, HookParams)))
        safe = [spool.read(file).event.text for file in spool.waiting(home.state)]
        free.set()
        await daemon.recorder.drain()
        tasks.cancel_scope.cancel()
    await daemon.store.close()

    assert [REASON in context_of(reply.stdout) for reply in replies] == [True, True]
    assert safe == [QUESTION, QUESTION]
    assert home.query("SELECT count(*) FROM turns WHERE prompt = ?", QUESTION) == [(2,)]
