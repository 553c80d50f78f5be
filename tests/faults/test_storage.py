"""Each fault of the disk, the database or the clock shows as a problem, and loses nothing."""

import logging
import os
import resource
import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager

import psutil
import pytest

from cognee_memd.capture import spool
from cognee_memd.privacy import logs
from cognee_memd.store import schema
from tests.faults import readers
from tests.harness import DECISION, QUESTION, REASON, Home, wait_for

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses prlimit or setpriv")


@contextmanager
def writes_failing(home):
    daemon = psutil.Process(home.status()["pid"])
    daemon.rlimit(resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    yield daemon
    daemon.rlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def recovers_with(home, turns):
    wait_for(lambda: home.status()["stored"]["turns"] == turns and not home.status()["pending"])
    wait_for(lambda: home.problems() == [])
    assert REASON in home.chat().prompt(QUESTION)


def test_a_locked_database(home):
    home.chat().turn("Before")
    with closing(sqlite3.connect(home.state.database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        home.chat().turn(DECISION)

        assert home.problems() == ["database"]
        assert "locked" in home.doctor_says()
    recovers_with(home, 2)


def test_what_comes_after_a_lock_does_not_overtake_what_it_held_up(home):
    chat = home.chat()  # with no turn keys, only the order says what answers what
    chat.send("UserPromptSubmit", prompt="First")
    chat.send("Stop", last_assistant_message="One")
    with closing(sqlite3.connect(home.state.database)) as other:
        other.execute("BEGIN EXCLUSIVE")
        chat.send("UserPromptSubmit", prompt="Second")
        chat.send("Stop", last_assistant_message="Two")
    chat.send("Stop", last_assistant_message="Three")

    wait_for(lambda: not home.status()["pending"])
    stored = home.query("SELECT prompt, answer FROM turns ORDER BY time")
    assert stored == [("First", "One"), ("Second", "Two\n\nThree")]


def test_a_database_from_a_newer_release_is_left_alone(home):
    home.chat().turn("Before")
    home.cli("stop")
    home.execute("PRAGMA user_version = 99")
    untouched = home.state.database.read_bytes()
    assert "newer release" in home.json("status")["problems"][0]["message"]
    home.start()
    chat = home.chat()

    assert "newer release" in chat.start()["systemMessage"]
    chat.turn(DECISION)
    assert "newer release" in home.doctor_says()
    assert home.state.database.read_bytes() == untouched
    home.execute(f"PRAGMA user_version = {schema.FORMAT_VERSION}")
    recovers_with(home, 2)


@linux_only
def test_a_disk_that_takes_no_more(home):
    home.chat().turn("Before")
    with writes_failing(home):
        home.chat().turn(DECISION)

        assert sorted(home.problems()) == ["database", "spool"]
        assert "free some disk space" in home.doctor_says()
    recovers_with(home, 2)


@linux_only
def test_events_held_in_memory_reach_the_disk_when_the_daemon_stops(home):
    home.chat().turn("Before")
    with writes_failing(home) as daemon:
        home.chat().turn(DECISION)
    daemon.terminate()

    wait_for(lambda: not home.state.daemon_lives())
    home.start()
    recovers_with(home, 2)


def test_a_real_disk_that_fills_up(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk]
    if sys.platform != "linux" or subprocess.run(mount, capture_output=True).returncode:
        pytest.skip("cannot mount a tmpfs here")
    try:
        with Home(tmp_path / "home", COGNEE_MEMD_HOME=str(disk / "memd")) as home:
            home.start()
            home.chat().turn("Before")
            wait_for(lambda: not schema.wal_bytes(home.state.database))
            with pytest.raises(OSError, match="No space"):
                (disk / "filler").write_bytes(bytes(8 << 20))
            home.chat().turn(DECISION)
            assert {"database", "disk"} <= set(home.problems())
            assert "free some disk space" in home.doctor_says()

            home.kill()
            home.chat().turn("With no daemon")
            wait_for(lambda: len({spool.read(file).id for file in spool.waiting(home.state)}) == 4)
            (disk / "filler").unlink()
            home.chat().start()
            home.wait_until_up()
            recovers_with(home, 3)
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


@linux_only
def test_a_read_only_state_folder(home):
    home.chat().turn("Before")
    home.cli("stop")
    if os.getuid() == 0:  # root would write anyway
        home.launcher = ["setpriv", "--bounding-set=-dac_override"]
    everything = [home.state.path, *home.state.path.rglob("*")]
    for path in everything:
        path.chmod(path.stat().st_mode & 0o500)
    home.chat().turn(DECISION)

    wait_for(lambda: home.json("status")["pending"] == 2)
    assert "state-folder" in [problem["code"] for problem in home.json("status")["problems"]]
    assert "read-only" in home.doctor_says()
    for path in everything:
        path.chmod(0o700 if path.is_dir() else 0o600)
    home.chat().start()
    home.wait_until_up()
    recovers_with(home, 2)


@pytest.mark.parametrize("table", ["turns", "events", "sessions", "sqlite_master"])
def test_a_damaged_database_is_kept_and_rebuilt(home, table):
    chat = home.chat()
    for number in range(60):
        chat.send("UserPromptSubmit", prompt=f"Earlier turn {number}: " + "padding " * 100)
    chat.end()
    home.cli("stop")
    [(page,)] = home.query("SELECT rootpage FROM sqlite_master WHERE name = ?", table) or [(1,)]
    with home.state.database.open("r+b") as file:
        if table == "turns":  # a leaf, so that the rows around it can be reached
            page = file.read().rindex(b"Earlier turn 30:") // 4096 + 1
        file.seek((page - 1) * 4096)
        file.write(b"\xff" * 4096)
    home.start()

    home.chat().turn(DECISION)
    home.cli("doctor", check=False)

    wait_for(lambda: "rebuilt" in home.log())
    wait_for(lambda: home.cli("search", "checkout", check=False).stdout.count("retries"))
    assert "was damaged" in home.chat().start()["systemMessage"]
    assert home.problems() == ["database-rebuilt"]
    assert "was damaged" in home.doctor_says()
    assert home.query("PRAGMA integrity_check") == [("ok",)]
    assert home.status()["stored"]["turns"] >= {"turns": 55, "sqlite_master": 1}.get(table, 61)
    [kept] = home.state.path.glob("memd.db.damaged-*[0-9]")
    assert b"Earlier turn 59" in kept.read_bytes()
    kept.unlink()
    assert home.problems() == []


def test_a_spool_file_that_cannot_be_read_holds_up_no_other(cold_home):
    with cold_home.no_daemon_can_start():
        cold_home.chat().turn(DECISION)
    (cold_home.state.spool / "0-cut.json").write_text('{"id": ')
    (cold_home.state.spool / "0-folder.json").mkdir()
    newer = cold_home.state.spool / "0-newer.json"
    newer.write_text('{"format": 99}')
    cold_home.cli("sync")

    assert cold_home.status()["stored"]["turns"] == 1
    assert cold_home.problems() == ["spool"]
    assert spool.waiting(cold_home.state) == [newer]


def test_a_backup_is_taken_before_a_migration(home, tmp_path, monkeypatch):
    home.chat().turn(DECISION)
    home.cli("stop")
    current = schema.FORMAT_VERSION
    (tmp_path / f"{current + 1}-next.sql").write_text("UPDATE turns SET prompt = 'migrated';")
    monkeypatch.setattr(schema, "MIGRATIONS", tmp_path)
    monkeypatch.setattr(schema, "FORMAT_VERSION", current + 1)

    schema.open_for_writing(home.state.database).close()

    assert home.query("SELECT prompt FROM turns") == [("migrated",)]
    with closing(sqlite3.connect(f"{home.state.database}.format-{current}.bak")) as backup:
        assert backup.execute("SELECT prompt FROM turns").fetchall() == [(DECISION,)]


@pytest.mark.load
def test_the_wal_is_bounded_and_shrinks_when_idle(home):
    chat, largest = home.chat(), 0
    for number in range(1_500):
        chat.send("PostToolUse", **readers.LARGE_CALL)
        if number % 50 == 0:
            largest = max(largest, home.wal_bytes())
            home.call("search", query="make")

    assert 0 < largest <= schema.WAL_LIMIT_BYTES < home.state.database.stat().st_size
    wait_for(lambda: home.wal_bytes() == 0)


@pytest.mark.load
@pytest.mark.timeout(600)
def test_the_wal_is_bounded_beside_busy_readers_and_shrinks_when_idle(home):
    _, reads = readers.write_beside_readers(home, 3_000)

    assert reads > 10


@pytest.mark.load
@pytest.mark.timeout(300)
def test_a_program_that_keeps_the_wal_from_shrinking_is_reported(home):
    home.chat().turn(DECISION)
    with closing(sqlite3.connect(home.state.database)) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM turns").fetchall()
        wait_for(lambda: readers.write_events(home, 200) or home.problems() == ["wal"], 200)

        assert "close" in home.doctor_says()
    wait_for(lambda: home.problems() == [])


def test_the_log_rotates(cold_home, monkeypatch):
    # As in MemTensor/MemOS#2379.
    monkeypatch.setattr(logs, "MAX_LOG_BYTES", 1_000)
    monkeypatch.setattr(logging.root, "handlers", [])
    cold_home.state.create()
    logs.log_to_file(cold_home.state)
    for number in range(500):
        logging.getLogger("cognee_memd").warning("line %d", number)
    logging.root.handlers[0].close()

    sizes = [file.stat().st_size for file in cold_home.state.path.glob("memd.log*")]
    assert len(sizes) == 3
    assert max(sizes) <= 1_000


def test_many_sessions_leave_no_process_and_no_descriptor(home):
    daemon = psutil.Process(home.status()["pid"])
    descriptors = daemon.num_fds()
    for number in range(200):
        chat = home.chat(agent=home.agent())
        chat.send("UserPromptSubmit", prompt=f"Task {number}")
        if number % 2:
            chat.send("SessionEnd")
        chat.agent.kill()

    wait_for(lambda: home.status()["syncs"]["final"] == 200)
    assert daemon.num_fds() < 40
    assert daemon.num_fds() <= descriptors + 10  # the readers open when first needed
    assert daemon.children(recursive=True) == []
    home.cli("stop")
    daemon.wait(30)


def test_retention_shortens_old_output_and_keeps_the_episode(home):
    # As in openai/codex#26374.
    def fail(chat, at):
        error = "Exit code 1\n" + "collecting\n" * 300 + "GatewayError: 503 overloaded"
        chat.send("UserPromptSubmit", prompt=DECISION, at=at)
        call = {"tool_name": "Bash", "tool_input": {"command": "pytest"}, "error": error}
        chat.send("PostToolUseFailure", at=at + 1, **call)
        chat.send("SessionEnd", at=at + 2)

    def sizes():
        return [size for (size,) in home.query("SELECT length(output) FROM steps ORDER BY seq")]

    fail(home.chat(), time.time() - 40 * 86_400)
    [(id,)] = home.query("SELECT id FROM turns")
    episode = home.call("episode", id=id)
    fail(home.chat(cwd=home.project("other")), time.time() - 86_400)
    for _ in range(2):
        assert REASON in home.chat().prompt(QUESTION)
    wait_for(lambda: len(home.query("SELECT 1 FROM injections")) == 2)  # noted after the reply
    home.execute("UPDATE injections SET time = 1 WHERE seq = 1")
    kept = home.query("SELECT seq FROM injections WHERE seq > 1")
    home.write_settings("COGNEE_OUTPUT_RETENTION_DAYS=30")

    wait_for(lambda: sizes()[0] < 200)
    assert sizes()[1] > 3_000
    assert home.query("SELECT seq FROM injections") == kept != []
    assert home.call("episode", id=id)["attempts"] == episode["attempts"] != []


def test_a_database_that_is_replaced_under_the_daemon_is_opened_again(home):
    home.chat().turn(DECISION)
    backup = home.path / "backup.db"
    home.query("VACUUM INTO ?", str(backup))
    home.chat().turn("After the backup")

    backup.replace(home.state.database)
    home.chat().turn("After the restore")

    wait_for(lambda: "opening it again" in home.log())
    wait_for(lambda: home.json("status")["stored"]["turns"] == 2)
    recovers_with(home, 2)
    assert home.query("SELECT prompt FROM turns LIMIT 2") == [(DECISION,), ("After the restore",)]


def test_status_shows_the_disk_that_is_used(home):
    home.chat().turn(DECISION)
    home.cli("stop")
    files = [file for file in home.state.path.rglob("*") if file.is_file()]
    used = sum(file.stat().st_size for file in files)

    assert home.json("status")["disk_bytes"] == used > 100_000


def test_status_holds_while_files_and_the_overflow_folder_come_and_go(home):
    home.chat().turn("Before")
    wait_for(lambda: home.wal_bytes() == 0)
    overflow, passing = spool.overflow_of(home.state), home.state.path / "passing"

    with ThreadPoolExecutor(1) as pool:
        reports = pool.submit(lambda: [home.status() for _ in range(500)])
        while not reports.done():
            overflow.mkdir(0o700)
            passing.touch()
            spool.tidy(home.state)
            passing.unlink()

    least = min(report["disk_bytes"] for report in reports.result())
    assert least >= home.state.database.stat().st_size
