"""Derived data is made apart from capture, and made again when the rules change."""

import anyio
import pytest

from cognee_memd.base.problems import Problems
from cognee_memd.daemon import backlog, deriver
from cognee_memd.episodes import derivation
from cognee_memd.language.terms import codes, terms
from cognee_memd.store import derivations, index, turns, vectors
from cognee_memd.store.database import Store
from cognee_memd.store.derivations import Urgency
from tests.harness import DECISION, QUESTION, REASON, wait_for
from tests.recall.memory import Memory, edit, run
from tests.store.deriving import derive_again, derive_waiting

ERROR = "KeyError: 'total'"


@pytest.fixture
def memory(tmp_path):
    memory = Memory(tmp_path / "memd.db")
    yield memory
    memory.db.close()


@pytest.fixture
async def running(memory, tmp_path):
    """A store and its deriver, on the same database as `memory`."""
    store = Store(tmp_path / "memd.db", Problems())
    worker = deriver.Deriver(store)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(store.run)
        tasks.start_soon(worker.run)
        await store.write(lambda db: None)
        yield store, worker
        tasks.cancel_scope.cancel()
    await store.close()


def raise_version(db, monkeypatch):
    monkeypatch.setattr(derivation, "VERSION", derivation.VERSION + 1)
    derivations.queue_outdated(db)


def holders(db, word):
    return index.postings(db, codes(terms(word), "d"), 10)[0]


def embed_all(db):
    for change, source, _ in vectors.waiting(db, "model", 100):
        digest = derivation.derive(source, []).passages_digest
        vectors.save(db, "model", {change: vectors.Embedding(b"v", b"s", b"p", digest)})


def add_closed(db, id, prompt):
    turn = turns.add(db, id, 1, 2e9, "", prompt)
    turns.close(db, 1, turn)
    return turn


def test_a_new_version_takes_the_newest_session_first_and_each_from_its_start(memory, monkeypatch):
    old = [memory.add(f"Old task {number}", session="old") for number in range(2)]
    new = [memory.add(f"New task {number}", session="new") for number in range(2)]

    raise_version(memory.db, monkeypatch)
    fresh = add_closed(memory.db, "fresh", "A turn that has just closed")

    assert derivations.progress(memory.db).waiting == 5
    assert derive_waiting(memory.db)[:5] == [fresh, *new, *old]
    assert derivations.progress(memory.db).waiting == 0


def test_a_better_rule_reaches_old_episodes(memory, monkeypatch):
    with monkeypatch.context() as worse:
        worse.setattr(derivation, "continues", lambda *_, **__: False)
        first = memory.add("Build the report", run("make", ERROR), session="s")
        memory.add("try again", edit("a.py", "sum", "total"), run("make"), session="s")

    raise_version(memory.db, monkeypatch)
    assert len(memory.episode(first).turns) == 1  # the old data serves meanwhile
    derive_waiting(memory.db)

    assert len(memory.episode(first).turns) == 2


def test_a_change_to_a_turn_reaches_the_episodes_after_it(memory):
    first = memory.add("Build the report", session="s")
    memory.add("Sort the invoices", edit("a.py", "1", "2"), run("make report"), session="s")
    assert len(memory.episode(first).turns) == 1

    turns.add_step(memory.db, 1, first, run("make report", ERROR), 0)
    derive_again(memory.db, first)

    assert len(memory.episode(first).turns) == 2


@pytest.mark.parametrize("size", [2, 64])
@pytest.mark.parametrize("stale", ["DELETE FROM outlines", "UPDATE outlines SET episode = turn"])
def test_a_batch_of_imported_turns_gives_what_one_at_a_time_does(memory, size, stale):
    for session in ("s", "t"):
        memory.add("Build the report", run("make", ERROR), session=session)
        memory.add("try again", edit("a.py", "sum", "all"), run("make", ERROR), session=session)
        memory.add("try again", edit("a.py", "all", "total"), run("make"), session=session)
        memory.add("Sort the invoices", edit("b.py", "1", "2"), session=session)
    query = "SELECT turn, episode, outline FROM outlines ORDER BY turn"
    alone = [tuple(row) for row in memory.db.execute(query)]
    memory.db.execute(stale)
    memory.db.execute("UPDATE derivations SET urgency = ?", (Urgency.IMPORTED,))

    while sources := backlog.next_sources(memory.db, Urgency.IMPORTED, size, []):
        assert len(sources) == min(size, 8)
        derived = zip(sources.items(), derivation.derive_each([*sources.values()]), strict=True)
        unsaved = [derivations.Made(job, source.turn, each) for (job, source), each in derived]
        while unsaved:
            unsaved = derivations.save_some(memory.db, unsaved)

    assert [episode for _, episode, _ in alone] == [1, 1, 1, 4, 5, 5, 5, 8]
    assert [tuple(row) for row in memory.db.execute(query)] == alone


def test_only_text_that_has_changed_is_embedded_again(memory, monkeypatch):
    _, changed = memory.add("Which queue?"), memory.add("Which cache?")
    embed_all(memory.db)
    memory.db.execute("UPDATE turns SET answer = 'Redis' WHERE seq = ?", (changed,))

    raise_version(memory.db, monkeypatch)
    derive_waiting(memory.db)

    assert [each.source.text.said[-1] for each in vectors.waiting(memory.db, "model", 9)] == [
        "Redis"
    ]
    assert index.candidates(memory.db, [changed])[changed]["vectors"] == b"v"
    embed_all(memory.db)
    assert vectors.count_waiting(memory.db, "model") == 0


def test_the_first_releases_vectors_serve_until_passages_have_their_own(memory):
    turn = memory.add("Which queue?")
    embed_all(memory.db)
    memory.db.execute("DELETE FROM passage_vectors")
    memory.db.execute("UPDATE derivations SET version = 1")

    derivations.queue_outdated(memory.db)
    derive_waiting(memory.db)

    assert vectors.count_waiting(memory.db, "model") == 1
    assert index.candidates(memory.db, [turn])[turn]["vectors"] == b"v"


@pytest.mark.parametrize("meanwhile", ["changed", "forgotten"])
def test_a_result_is_dropped_if_its_turn_has_moved_on(memory, meanwhile):
    memory.add("Begin")
    turn = add_closed(memory.db, "t", "Use RabbitMQ")
    job = derivations.next_job(memory.db, with_late=False)
    derived = deriver.derive(memory.db, turn)

    if meanwhile == "changed":
        derivations.queue(memory.db, turn, Urgency.LATE)
    else:
        turns.forget(memory.db, [turn], 0)
    derivations.save(memory.db, job, derived)

    assert holders(memory.db, "rabbitmq") == ""
    assert derivations.any_waits(memory.db, Urgency.FRESH) == (meanwhile == "changed")


@pytest.mark.anyio
@pytest.mark.parametrize("rule", ["outline_of", "terms"])
@pytest.mark.parametrize("urgency", [Urgency.FRESH, Urgency.IMPORTED])
async def test_a_failing_rule_costs_no_turn_and_blocks_none(
    memory, running, monkeypatch, rule, urgency
):
    def add_both(db):
        added = add_closed(db, "bad", "The poison pill"), add_closed(db, "good", "Use RabbitMQ")
        db.execute("UPDATE derivations SET urgency = ? WHERE urgency > 0", (urgency,))
        return added

    def fragile(text, *more):
        return 1 / 0 if "poison" in str(text) else real(text, *more)

    store, worker = running
    real = getattr(derivation, rule)
    memory.add("Begin")
    monkeypatch.setattr(derivation, rule, fragile)
    bad, good = await store.write(add_both)

    assert await worker.caught_up(30, Urgency.BACKLOG)
    assert holders(memory.db, "rabbitmq") == str(good)
    assert holders(memory.db, "pill") == ("" if rule == "terms" else str(bad))
    assert derivations.progress(memory.db).failed == 1

    monkeypatch.undo()
    await store.write(derivations.queue_outdated)  # as at the next start
    assert await worker.caught_up(30, Urgency.BACKLOG)
    assert (holders(memory.db, "pill"), derivations.progress(memory.db).failed) == (str(bad), 0)


@pytest.mark.anyio
async def test_late_steps_are_derived_together_when_a_reader_asks(memory, running, monkeypatch):
    def late_step(db, target):
        turns.add_step(db, 1, turn, run(f"make {target}", ERROR), 2e9)
        derivations.queue(db, turn, Urgency.LATE)

    store, worker = running
    monkeypatch.setattr(deriver, "LATE_SECONDS", 3600)
    turn = memory.add("Build the report")
    await store.write(derivations.queue, turn, Urgency.FRESH)
    assert await worker.caught_up(30)
    # A deriver that starts takes whatever late steps it finds.
    await anyio.to_thread.run_sync(wait_for, lambda: not worker._late_due)
    derived, real = [], derivation.derive
    monkeypatch.setattr(derivation, "derive", lambda *args: derived.append(1) or real(*args))

    for target in [*["charts"] * 19, "appendix"]:
        await store.write(late_step, target)
    assert await worker.caught_up(30)

    assert holders(memory.db, "appendix") == str(turn)
    assert len(derived) == 1


@pytest.mark.anyio
async def test_a_long_turn_is_held_back_while_steps_follow_it(memory, running, monkeypatch):
    def late_step(db, target):
        turns.add_step(db, 1, turn, run(f"make {target}", ERROR), 2e9)
        derivations.queue(db, turn, Urgency.LATE)

    store, worker = running
    for pause in ("LATE_SECONDS", "QUIET_SECONDS"):
        monkeypatch.setattr(deriver, pause, 3600)
    turn = memory.add("Build the report")
    for _ in range(deriver.LONG_TURN_STEPS + 1):
        await store.write(turns.add_step, 1, turn, run("make tables", ERROR), 2e9)
    derived, real = [], derivation.derive
    monkeypatch.setattr(derivation, "derive", lambda *args: derived.append(1) or real(*args))

    await store.write(derivations.queue, turn, Urgency.FRESH)
    for target in [*["charts"] * 19, "appendix"]:
        await store.write(late_step, target)
        assert await worker.caught_up(30, Urgency.FRESH, but_for=1)
    assert not derived
    assert await worker.caught_up(30, Urgency.FRESH)

    assert holders(memory.db, "appendix") == str(turn)
    assert len(derived) == 1


def test_a_failure_shows_in_status_and_the_next_start_tries_again(home):
    home.chat().turn(DECISION)
    assert home.call("search", query="checkout retries")
    home.execute("UPDATE derivations SET version = 0")
    assert home.problems() == ["deriving"]

    home.kill()
    home.start()

    assert REASON in home.chat().prompt(QUESTION)
    wait_for(lambda: not home.problems())
