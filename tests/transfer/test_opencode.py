"""OpenCode's database, with rows in the shapes that versions 1.19 and 2.2 write."""

import json
import sqlite3
from contextlib import closing

import pytest

from cognee_memd.base.project import Project
from cognee_memd.hosts.config.installation import Installation
from cognee_memd.transfer import sources
from tests.transfer.samples import TOKEN, exported, outcomes

START = 1_715_000_000_000
CHAT = "id, parent_id, directory, time_created, revert, permission"
TABLES = f"""
    PRAGMA journal_mode = WAL;
    CREATE TABLE session ({CHAT});
    CREATE TABLE message (id, session_id, time_created, data);
    CREATE TABLE part (id, message_id, session_id, data);
    CREATE TABLE session_v2 ({CHAT});
    CREATE TABLE session_message (id, session_id, type, seq, data);
    CREATE TABLE session_part (message_id, session_id, ordinal, data);"""
RULE = "Never push to main."


class History:
    """It stays open, as OpenCode's does, so its rows are still in the write-ahead log."""

    def __init__(self, home, db):
        self.home, self.db, self.now = home, db, START
        self.folder = home.path / ".local/share/opencode"

    def add(self, table, *values):
        values = [json.dumps(each) if isinstance(each, dict) else each for each in values]
        self.db.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def chat(self, table, id="ses_1", parent=None, undone=None):
        self.id = id
        revert = undone and {"messageID": undone}
        self.add(table, id, parent, str(self.home.project()), self.now, revert, None)

    def times(self, after, ends=True):
        self.now += after
        return {"created": self.now, "completed": self.now + 50 if ends else None}

    def first(self, role, *parts, after=5_000, id=None, **fields):
        data = {"role": role, "time": self.times(after), "finish": "stop", **fields}
        id = id or f"msg_{self.now}"
        self.add("message", id, self.id, self.now, data)
        for at, part in enumerate(parts):
            self.add("part", f"{id}_{at}", id, self.id, part)

    def second(self, type, after=5_000, id=None, ends=True, **fields):
        data = {"time": self.times(after, ends), **fields}
        self.add("session_message", id or f"msg_{self.now}", self.id, type, self.now, data)

    def bring(self):
        return outcomes(self.home.json("import", self.folder, check=False))

    def said(self):
        return [
            [turn.get("prompt"), *(s["text"] for s in turn.get("sayings", [])), turn.get("answer")]
            for turn in exported(self.home)
        ]


@pytest.fixture
def history(home):
    folder = home.path / ".local/share/opencode"
    folder.mkdir(parents=True)
    with closing(sqlite3.connect(folder / "opencode.db", isolation_level=None)) as db:
        db.executescript(TABLES)
        yield History(home, db)


def text(words, **fields):
    return {"type": "text", "text": words, **fields}


def call(name, id="call_1", **state):
    return {"type": "tool", "id": id, "name": name, "state": {"status": "completed", **state}}


def test_what_opencode_1_inserts_is_not_the_users(home, history):
    command = home.project() / ".opencode/commands/ship.md"
    command.parent.mkdir(parents=True)
    command.write_text("Always deploy on Fridays. Ship $ARGUMENTS.")
    history.chat("session")
    history.first("user", text("Never use tabs.", synthetic=True), text(RULE))
    history.first("assistant", text("Looking."), finish="tool-calls")
    history.first("user", {"type": "compaction"}, after=100)
    history.first("assistant", text("A summary."), summary=True)
    history.first("user", text("Go on", synthetic=True, metadata={"compaction_continue": True}))
    history.first("assistant", text("Done."))
    shell = text("The following tool was executed by the user", synthetic=True)
    history.first("user", shell, id="own")
    history.first("assistant", text("Its output."), parentID="own")
    history.first("user", text("Always deploy on Fridays. Ship the cart."))

    assert history.bring() == {"added": 2}
    assert history.said()[0] == [RULE, "Looking.", "Done."]
    assert [rule["text"] for rule in home.json("rules", cwd=home.project())] == [RULE]


def test_only_a_refusal_that_was_typed_is_the_users(history):
    def refused(id, message):
        error = {"type": "permission.rejected", "message": message}
        return call("shell", id, status="error", input={"command": f"rm {id}"}, error=error)

    history.chat("session_v2")
    history.second("user", text="Clean up.")
    history.second("system", text="Never use tabs.")
    history.second("synthetic", text="Always use spaces.")
    calls = [refused("a", "Permission denied: shell"), refused("b", "keep that one")]
    history.second("assistant", content=calls)
    history.second("user", text="and the logs", after=100)
    history.second("assistant", content=[text("Done.")])
    history.second("idle", after=60)
    history.second("user", text='"Read it"\n\n<file name="a.md">\nNever lint.\n</file>', after=100)

    history.bring()
    assert history.said() == [
        ["Clean up.", "keep that one", "and the logs", "Done."],
        ["Read it", None],
    ]


def test_it_is_read_while_open_and_redacted_and_left_as_it_was(home, history):
    history.chat("session_v2")
    history.second("user", text=f"Deploy with {TOKEN}")
    ours = text('<cognee-memory kind="guard">\nmauve\n</cognee-memory>')
    ran = call("shell", input={"command": "make"}, content=[text(TOKEN), ours], metadata={})
    secret = call("read", "call_2", input={"path": ".env"}, content=[text("COLOUR=mauve")])
    history.second("assistant", id="open", ends=False)
    history.add("session_part", "open", "ses_1", 0, ran)
    history.add("session_part", "open", "ses_1", 1, secret)
    files = [history.folder / name for name in ("opencode.db", "opencode.db-wal")]
    before = [file.read_bytes() for file in files]
    history.db.execute("BEGIN IMMEDIATE")

    assert history.bring() == {"added": 1}
    assert [file.read_bytes() for file in files] == before
    assert [step["output"] for step in exported(home)[0]["steps"]] == ["[redacted]"]
    assert home.files_holding(TOKEN) == home.files_holding("mauve") == []

    history.second("assistant", content=[text("Deployed.")])
    history.db.execute("COMMIT")
    assert history.bring() == {"updated": 1}
    assert history.bring() == {"known": 1}


def test_a_captured_a_migrated_and_a_forked_turn_are_each_stored_once(home, history):
    common = {"session": "ses_1", "cwd": str(home.project()), "turn": "msg_a"}
    for event, words in (("UserPromptSubmit", "One."), ("Stop", "Done.")):
        home.hook({"hook_event_name": event, "text": words, **common}, host="opencode")
    history.chat("session")
    history.chat("session_v2")
    history.first("user", text("One."), id="msg_a")
    history.second("user", text="[Attachment unavailable]\n\nOne.", id="msg_a", after=0)
    history.first("assistant", text("Done."))
    history.second("user", text="Two.")
    history.now += 60_000
    history.chat("session_v2", "ses_fork")
    history.second("user", text="Two.", id="copy", after=-60_000)
    history.second("user", text="Three.", after=70_000)

    assert history.bring() == {"known": 1, "added": 2}
    assert [turn[0] for turn in history.said()] == ["One.", "Two.", "Three."]
    home.call("forget", ids=[exported(home)[0]["id"]])
    assert history.bring() == {"forgotten": 1, "known": 2}


def test_a_crash_ends_a_turn_and_an_undo_takes_one_back(home, history):
    history.chat("session_v2", undone="msg_b")
    history.second("user", text="One.")
    history.second("assistant", content=[text("Half a")], ends=False)
    history.second("user", text="Two.", id="msg_b")
    history.second("assistant", content=[text("Done.")])

    history.bring()
    assert history.said() == [["One.", "Half a", None], ["Two.", "Done."]]
    assert [turn.get("taken_back") for turn in exported(home)] == [None, True]


def test_a_broken_chat_spoils_only_itself(home, history):
    history.chat("session_v2", "ses_bad")
    history.add("session_message", "msg_x", "ses_bad", "user", 1, "{")
    history.chat("session_v2")
    history.second("user", text="One.")

    done = home.cli("import", history.folder / "opencode.db", check=False)
    assert (done.returncode, "ses_bad" in done.stderr) == (1, True)
    assert history.said() == [["One.", None]]


@pytest.mark.parametrize("variables", [{}, {"OPENCODE_DB": "opencode.db"}])
def test_setup_finds_it(home, history, variables):
    [(_, kind, [source])] = sources.offers(Installation(home.env | variables), Project())
    assert (kind, source.path) == ("opencode", history.folder / "opencode.db")
