"""A long import is derived and embedded by workers, which the daemon can always do without."""

import signal
import subprocess
import sys

import psutil
import pytest

from cognee_memd.base import worker
from cognee_memd.daemon import backlog
from cognee_memd.domain.export_lines import MAX_BATCH
from cognee_memd.search import embedder
from tests.harness import MODEL_CACHE, Home, fetch_model, wait_for
from tests.transfer.samples import lines, session, turn

FAILS = {"name": "Bash", "input": "make report", "output": "KeyError: 'total'", "ok": False}
PASSES = {"name": "Bash", "input": "make report", "output": "done"}
EDIT = {"name": "Edit", "input": "report.py\nsum\ntotal"}
DERIVED = ("turn_terms", "turn_passages", "outlines", "clues", "statements")


def chats(count, first=0):
    """Each has four turns, of which the first two are one episode."""
    return lines(
        *(
            session(
                turn(f"{n}a", f"Build report {n}", "It fails on the total.", tools=[FAILS]),
                turn(f"{n}b", "try again", "It passes now.", tools=[EDIT, PASSES]),
                turn(f"{n}c", f"Always sort invoice {n} by date.", "Noted."),
                turn(f"{n}d"),
                name=f"s{n}",
            )
            for n in range(first, first + count)
        )
    )


def workers(home):
    found = psutil.Process(home.status()["pid"]).children(recursive=True)
    return [each for each in found if is_worker(each)]


def is_worker(process):
    try:
        return process.cmdline()[1:4] == ["-I", "-m", worker.__name__]
    except psutil.Error:
        return False


def are_gone(processes):
    try:
        return all(not each.is_running() or each.status() == "zombie" for each in processes)
    except psutil.NoSuchProcess:
        return False


def tables(home, names):
    return {name: sorted(home.query(f"SELECT * FROM {name}")) for name in names}


def begin_import(home, *options):
    command = sys.executable, "-m", "cognee_memd", "import", "-", *options
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return home.spawn(*command, **pipes, text=True, cwd=home.path)


@pytest.fixture
def under_way(home):
    """An import that has sent its first batch, and the workers that this has started."""
    importing = begin_import(home)
    importing.stdin.write(chats(MAX_BATCH // 4 + 1))
    importing.stdin.flush()
    return importing, wait_for(lambda: workers(home))


def test_workers_derive_what_the_daemon_would_and_then_go(home, tmp_path):
    count = backlog.MANY_TURNS // 4 + 5
    for first in range(0, count, 40):  # each too short for workers
        home.cli("import", "-", input=chats(40, first))
    alone = tables(home, DERIVED)
    assert workers(home) == []
    assert home.query("SELECT count(*) FROM outlines WHERE episode != turn") == [(count,)]
    home.cli("stop")
    for name in ("turn_passages", "outlines"):
        home.execute(f"DELETE FROM {name}")
    home.execute("UPDATE derivations SET version = 1")

    home.start_forked()
    started = wait_for(lambda: workers(home))
    wait_for(lambda: all(each.nice() > psutil.Process().nice() for each in started))
    wait_for(lambda: are_gone(started), 100)

    assert home.status()["deriving"]["waiting"] == 0
    assert tables(home, DERIVED) == alone
    assert "worker failed" not in home.log()
    wait_for(lambda: not psutil.Process(home.status()["pid"]).children())


@pytest.mark.parametrize("fate", [signal.SIGKILL, signal.SIGSTOP])
def test_an_import_ends_whole_although_its_workers_die_or_get_no_time(home, under_way, fate):
    importing, started = under_way
    for each in started:
        each.send_signal(fate)

    out, _ = importing.communicate(chats(10, first=100))

    assert (importing.returncode, out.startswith("Imported 244 turns")) == (0, True)
    assert home.query("SELECT count(*), sum(episode != turn) FROM outlines") == [(244, 61)]
    assert home.call("search", query="invoice 7")[0]["id"] == "7c"
    assert home.problems() == []


def test_a_new_turn_is_recalled_while_workers_hold_the_backlog(home, under_way):
    for each in under_way[1]:
        each.send_signal(signal.SIGSTOP)

    home.chat().turn("We chose pgbouncer because the pool ran dry.")

    assert "pool ran dry" in home.chat().prompt("Why did we choose pgbouncer?")


def test_workers_die_with_the_daemon_and_the_next_one_goes_on(home, under_way):
    wait_for(lambda: home.status()["stored"]["turns"] == MAX_BATCH)
    home.kill()
    wait_for(lambda: are_gone(under_way[1]))

    home.start_forked()

    wait_for(lambda: home.query("SELECT count(*) FROM outlines") == [(MAX_BATCH,)])


@pytest.mark.model
@pytest.mark.timeout(600)
def test_after_ctrl_c_workers_make_the_vectors_that_the_daemon_would(tmp_path):
    fetch_model()
    count, names = embedder.MANY_TURNS, ("turn_vectors", "passage_vectors")
    with Home(tmp_path / "alone", HF_HOME=str(MODEL_CACHE)) as alone:
        for first in range(0, count, 12):  # each too short for workers
            alone.cli("import", "-", input=chats(12, first))
            assert workers(alone) == []
        expected = tables(alone, names)

    with Home(tmp_path / "home", HF_HOME=str(MODEL_CACHE)) as home:
        home.start()
        importing = begin_import(home)
        importing.stdin.write(chats(count))
        importing.stdin.close()
        importing.stdin = None
        assert importing.stderr.readline().startswith("Searchable by keywords now. Embedding ")
        importing.send_signal(signal.SIGINT)
        assert importing.communicate()[0].startswith(f"Imported {4 * count} turns")
        assert importing.returncode == 0

        started = wait_for(lambda: workers(home))
        wait_for(lambda: are_gone(started), 500)

        assert tables(home, names) == expected
        assert "worker failed" not in home.log()
