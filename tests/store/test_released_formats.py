"""What a release stored must open, whole, in every later one. Never remake these samples."""

import gzip
import hashlib
import json
import shutil
import sqlite3
import time
from contextlib import closing
from pathlib import Path

import pytest

from cognee_memd.episodes.derivation import VERSION
from cognee_memd.store import salvage, schema
from tests.harness import DECISION, QUESTION, REASON, wait_for
from tests.store.sampling import AMENDED, THEIRS
from tests.transfer.samples import AUTHOR, RULE

SAMPLES = Path(__file__).with_name("format-1")
SAMPLES_2 = Path(__file__).with_name("format-2")
SAMPLES_3 = Path(__file__).with_name("format-3")
SHOP = "/home/user/shop"  # where the samples were made
HISTORYS_SHOP = "/tmp/scratch/home/shop"
KINDS = {
    "codex": "chat",
    "import": "chat",
    "remember": "note",
    "notes": "note",
    "decisions": "decision",
    "git": "commit",
}


def assert_holds_the_sample(home):
    [found] = home.json("search", "checkout retries")
    turn = home.json("show", found["id"])
    assert (turn["prompt"], turn["answer"]) == (DECISION, "The limit is now two.")
    assert [(step["action"], step["ok"]) for step in turn["steps"]] == [
        ("shell", False),
        ("edit", True),
        ("shell", True),
    ]
    assert REASON in home.chat(cwd=SHOP).prompt(QUESTION)


def put_database(home, name="memd.db.gz", samples=SAMPLES):
    home.state.create()
    home.state.database.write_bytes(gzip.decompress((samples / name).read_bytes()))


def test_a_database(cold_home):
    put_database(cold_home)

    assert_holds_the_sample(cold_home)
    assert cold_home.status()["syncs"]["final"] == 1


def test_a_history_is_derived_again_while_recall_goes_on_and_a_kill_loses_nothing(cold_home):
    """The sample has a thousand turns. The yardstick is the oldest, and so the last to be done."""

    def contents():
        said = "SELECT id, time, prompt, answer FROM turns WHERE seq <= 1001 ORDER BY seq"
        return home.query(said), home.query("SELECT turn, input, output FROM steps ORDER BY seq")

    def waiting():
        return home.query("SELECT count(*) FROM derivations WHERE version != ?", VERSION)[0][0]

    def is_recalled():
        chat = home.chat(cwd=HISTORYS_SHOP, env={"COGNEE_CAPTURE": "false"})
        return REASON in chat.prompt(QUESTION)

    home = cold_home
    put_database(home, "history.db.gz")
    before = contents()
    home.start()
    wait_for(lambda: waiting() < 1001, every=0.005)
    home.kill()
    left = waiting()
    assert left > 0

    home.start()
    assert 0 < home.status()["deriving"]["waiting"] <= left
    assert is_recalled()
    home.chat().turn("We picked Lato for labels because it prints well.")
    assert "Lato" in home.call("search", query="Lato labels")[0]["text"]
    while home.status()["deriving"]["waiting"]:
        assert is_recalled()
        time.sleep(0.2)

    assert is_recalled()
    assert (waiting(), home.problems(), contents()) == (0, [], before)
    assert home.call("episode", id="s0/1")["turns"] == ["s0/0", "s0/1"]


def test_a_damaged_database_is_rebuilt_in_the_present_format(cold_home):
    put_database(cold_home)
    salvage.rebuild(cold_home.state.database)
    cold_home.start()
    wait_for(lambda: not cold_home.status()["deriving"]["waiting"])

    assert_holds_the_sample(cold_home)


def test_forgetting_reaches_the_copy_made_before_migrating(cold_home):
    put_database(cold_home)
    cold_home.start()
    [found] = cold_home.call("search", query="checkout retries")
    assert "memd.db.format-1.bak" in cold_home.files_holding(REASON)

    cold_home.call("forget", ids=[found["id"]])

    assert cold_home.files_holding(REASON) == []


def test_a_stored_turn_gets_its_kind_from_its_host(cold_home):
    put_database(cold_home)
    for seq, host in enumerate(KINDS, 100):
        cold_home.execute(
            "INSERT INTO sessions (seq, name, dataset, server, host, project, project_name, root,"
            " started, active, ended)"
            " VALUES (?1, ?2, 'agent_sessions', '', ?2, '', '', '', 1, 1, 1)",
            *(seq, host),
        )
        cold_home.execute(
            "INSERT INTO turns (id, dataset, session, time, closed, prompt)"
            " VALUES (?2, 'agent_sessions', ?1, 1, 1, 'Ship on Tuesdays.')",
            *(seq, host),
        )
    cold_home.start()

    assert_kinds(cold_home)


def test_an_exported_turn_gets_its_kind_from_its_host(home):
    turn = {"type": "turn", "time": "2026-01-01T00:00:00Z", "prompt": "Ship on Tuesdays."}
    lines = [turn | {"id": host, "session": host, "host": host} for host in KINDS]
    home.call("import", kind="export", lines=lines)

    assert_kinds(home)
    exported = map(json.loads, home.cli("export").stdout.splitlines()[1:])
    assert {line["host"]: line["kind"] for line in exported} == KINDS


def assert_kinds(home):
    shown = [home.call("show", id=host) for host in KINDS]
    assert {turn["host"]: turn["kind"] for turn in shown} == KINDS


def test_a_spool(cold_home):
    shutil.copytree(SAMPLES / "spool", cold_home.state.spool)
    cold_home.state.spool.chmod(0o700)
    cold_home.cli("sync")

    assert_holds_the_sample(cold_home)


def test_an_export(cold_home):
    cold_home.cli("import", SAMPLES / "export.jsonl", "--mine")

    assert_holds_the_sample(cold_home)


def assert_holds_the_second_sample(home):
    """It adds a remark, a pin and a rule."""
    assert_holds_the_sample(home)
    first = json.loads(home.cli("export").stdout.splitlines()[1])
    assert first["pinned"]
    assert [each["text"] for each in first["sayings"]] == [
        "The gateway sheds load at the third call."
    ]
    wait_for(lambda: "never pip" in str(home.chat(cwd=SHOP).start()))


def test_a_database_of_format_2(cold_home):
    put_database(cold_home, samples=SAMPLES_2)

    assert_holds_the_second_sample(cold_home)


def test_an_export_of_a_database_of_format_2(home):
    home.cli("import", SAMPLES_2 / "export.jsonl", "--mine")

    assert_holds_the_second_sample(home)


def assert_holds_the_third_sample(home):
    """It adds a corrected lesson, turns that were read, and a teammate's turn and lesson."""
    assert_holds_the_sample(home)
    rows = [json.loads(line) for line in home.cli("export").stdout.splitlines()]
    mine, theirs = (row["versions"] for row in rows if row["type"] == "lesson")
    assert [version["statement"] for version in mine] == [RULE, AMENDED]
    assert [(version["statement"], version["author"]) for version in theirs] == [(THEIRS, AUTHOR)]
    assert [row["prompt"] for row in rows if row.get("theirs")] == [THEIRS]
    assert sum(row.get("read", False) for row in rows) == 3
    wait_for(lambda: AMENDED in str(home.chat(cwd=SHOP).start()))


def test_a_database_of_format_3(cold_home):
    put_database(cold_home, samples=SAMPLES_3)

    assert_holds_the_third_sample(cold_home)
    assert [each["change"] for each in cold_home.json("proposals")] == ["pin"]


def test_an_export_of_a_database_of_format_3(home):
    home.cli("import", SAMPLES_3 / "export.jsonl", "--mine")

    assert_holds_the_third_sample(home)


@pytest.mark.parametrize("file", [SAMPLES / "history.db.gz", SAMPLES_2 / "memd.db.gz"])
def test_migrating_keeps_every_row_that_cannot_be_derived(tmp_path, file):
    path = tmp_path / "memd.db"
    path.write_bytes(gzip.decompress(file.read_bytes()))
    kept = {*salvage.MEMORIES, "forgotten", "entries", "deliveries", "deletions", "syncs"}
    with closing(sqlite3.connect(path)) as db:
        tables = kept & {name for (name,) in db.execute("SELECT name FROM sqlite_master")}
        cursors = {table: db.execute(f"SELECT * FROM {table}") for table in tables}
        before = {
            f"SELECT {', '.join(column[0] for column in rows.description)} FROM {table}": set(rows)
            for table, rows in cursors.items()
        }

    with closing(schema.open_for_writing(path)) as db:
        assert {query: set(map(tuple, db.execute(query))) for query in before} == before


@pytest.mark.parametrize("samples", [SAMPLES, SAMPLES_2])
def test_a_backup_is_known_to_the_upgraded_store_however_redaction_has_changed(cold_home, samples):
    put_database(cold_home, samples=samples)
    before = cold_home.cli("export").stdout
    stricter = {"COGNEE_CAPTURE_REDACT_PATTERNS": "gateway", "COGNEE_CAPTURE_DENY_TOOLS": "Edit"}

    for env in ({}, stricter):
        done = cold_home.json("import", samples / "export.jsonl", "--mine", env=env)
        assert done["known"] == len(before.splitlines()) - 1
    assert cold_home.cli("export").stdout == before


@pytest.mark.parametrize(("version", "samples"), [(1, SAMPLES), (2, SAMPLES_2), (3, SAMPLES_3)])
def test_released_migrations_are_unchanged(version, samples):
    """Databases that exist will never run them again. Add a migration instead."""
    files = sorted(schema.MIGRATIONS.glob(f"{version}-*.sql"))
    released = b"".join(file.read_bytes() for file in files)

    assert (
        hashlib.sha256(released).hexdigest() == (samples / "migrations.sha256").read_text().strip()
    )
