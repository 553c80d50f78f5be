"""What a release stored must open, whole, in every later one. Never remake these samples."""

import gzip
import hashlib
import shutil
from pathlib import Path

from cognee_memd.store import schema
from tests.harness import DECISION, QUESTION, REASON

SAMPLES = Path(__file__).with_name("format-1")


def assert_holds_the_sample(home):
    [found] = home.json("search", "checkout retries")
    turn = home.json("show", found["id"])
    assert (turn["prompt"], turn["answer"]) == (DECISION, "The limit is now two.")
    assert [(step["action"], step["ok"]) for step in turn["steps"]] == [
        ("shell", False),
        ("edit", True),
        ("shell", True),
    ]
    assert REASON in home.chat().prompt(QUESTION)


def test_a_database(cold_home):
    cold_home.state.create()
    cold_home.state.database.write_bytes(gzip.decompress((SAMPLES / "memd.db.gz").read_bytes()))

    assert_holds_the_sample(cold_home)
    assert cold_home.status()["syncs"]["final"] == 1


def test_a_spool(cold_home):
    shutil.copytree(SAMPLES / "spool", cold_home.state.spool)
    cold_home.state.spool.chmod(0o700)
    cold_home.cli("sync")

    assert_holds_the_sample(cold_home)


def test_an_export(cold_home):
    cold_home.cli("import", SAMPLES / "export.jsonl")

    assert_holds_the_sample(cold_home)


def test_released_migrations_are_unchanged():
    """Databases that exist will never run them again. Add a migration instead."""
    released = b"".join(file.read_bytes() for file in sorted(schema.MIGRATIONS.glob("1-*.sql")))

    assert (
        hashlib.sha256(released).hexdigest() == (SAMPLES / "migrations.sha256").read_text().strip()
    )
