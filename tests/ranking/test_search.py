import time

import pytest

from cognee_memd.domain.events import Step
from cognee_memd.language.requests import understand
from cognee_memd.search import keywords
from cognee_memd.store import turns
from tests.store.deriving import derive_again

pytestmark = pytest.mark.anyio

DAY = 86_400
POOL = "We sized the connection pool at twelve because the database allows fifty."
AWKWARD = [
    '"open',
    "x:y",
    "NEAR(",
    "-v",
    "AND",
    "*",
    "",
    "a\udc88b\0c",
    "🙂",
    "x" * 10**6,
    "\u0301",
]


@pytest.mark.parametrize(
    ("stored", "query"),
    [
        ("The bug was in src/a.py after all", "src/a.py"),
        ("Renamed parseHttpHeader", "parse_http_header"),
        ("Raised MAX_POOL_SIZE", "pool size"),
        ("Ported it to C++", "C++"),
        ("我们把结账重试次数设为两次，因为网关过载。", "为什么结账只重试两次"),
        ("ゲートウェイが過負荷になった", "ゲートウェイ"),
        ("결제 재시도를 두 번으로 정했다", "재시도 횟수"),
        ("Шлюз был перегружен", "шлюз"),
        ("भुगतान दो बार होता है", "भुगतान"),
    ],
)
async def test_identifiers_paths_and_any_script_are_found(memory, settle, stored, query):
    wanted = await memory.add(stored)
    await memory.add("Ported b.rs to C")
    await memory.add("今天的天气很好")
    await settle()

    assert (await memory.found(query))[0] == wanted


async def test_no_query_is_an_error(memory, settle):
    await memory.add(POOL)
    await memory.add("!!!")
    await settle()

    for query in AWKWARD:
        assert await memory.injected(query) == []


async def test_the_end_of_a_long_failure_is_found_and_quoted(memory):
    output = "collecting\n" * 2_000 + "OSError: inotify watch limit reached"
    passing = [Step(tool="Bash", input="make", output="fine " * 400)] * 300
    failing = Step(tool="Bash", input="make", output=output, ok=False)
    await memory.add("Build it", "Done.", steps=[*passing, failing])

    [hit] = await memory.hits("inotify limit")

    assert "inotify watch limit reached" in hit.text


async def test_words_together_in_a_long_turn_beat_words_scattered(memory):
    filler = " ".join(f"word{number}." for number in range(100))
    together = await memory.add("Report", f"{filler} {filler} Pool for the database. {filler}")
    await memory.add("Report", f"Pool. {filler} {filler} {filler} Database.")

    assert (await memory.found("database pool"))[0] == together


async def test_a_turn_borrows_from_its_session(memory):
    await memory.add("Let us work on invoices", session="invoices")
    wanted = await memory.add("Set the timeout to nine", session="invoices")
    other = await memory.add("Set the timeout to five", session="other")

    found = await memory.found("invoices timeout")

    assert found.index(wanted) < found.index(other)


async def test_the_current_project_is_first_only_among_comparable_hits(memory, settle):
    ours = await memory.add(POOL, project="ours", at=time.time() - 90 * DAY)
    theirs = await memory.add(POOL, project="theirs")
    exact = await memory.add("Kafka connection timeouts were raised", project="theirs")
    await settle()

    assert (await memory.found("connection pool", project="ours"))[:2] == [ours, theirs]
    assert (await memory.found("kafka connection timeouts", project="ours"))[0] == exact


async def test_of_equals_the_pinned_comes_first_and_then_the_later(memory):
    pinned, later, earlier = [
        await memory.add(POOL, at=time.time() - days * DAY) for days in (90, 1, 30)
    ]
    pin = "UPDATE turns SET pinned = 1 WHERE seq = ?"
    await memory.store.write(lambda db: db.execute(pin, (pinned,)))

    assert await memory.found("connection pool") == [pinned, later, earlier]


async def test_a_named_day_finds_its_turns(memory):
    await memory.add(POOL, at=time.time() - 9 * DAY)
    wanted = await memory.add("Moved the invoices to a queue", at=time.time() - DAY)

    assert await memory.injected("What did we do yesterday?") == [wanted]


async def test_other_datasets_and_the_excluded_session_never_appear(memory, settle):
    kept, own = await memory.add(POOL), await memory.add(POOL)
    await memory.add(POOL, dataset="other")
    await settle()
    [turn] = await memory.store.read(turns.load, [own])

    shelves = await memory.ranker.shelves(understand(POOL), turn.dataset, "", turn.session_seq)
    assert [hit.turn for found in shelves.values() for hit in found.best_first] == [kept]
    assert await memory.found(POOL, dataset="unknown") == []


async def test_a_changed_turn_is_found_by_its_new_words_only(memory):
    turn = await memory.add("Which queue?", "RabbitMQ")
    assert await memory.found("rabbitmq") == [turn]

    await memory.store.write(lambda db: db.execute("UPDATE turns SET answer = 'Kafka'"))
    await memory.store.write(derive_again, turn)

    assert (await memory.found("rabbitmq"), await memory.found("kafka")) == ([], [turn])


async def test_an_old_turn_is_found_when_its_common_words_are_read_in_part(memory, monkeypatch):
    monkeypatch.setattr(keywords, "MAX_POSTINGS", 60)
    monkeypatch.setattr(keywords, "MIN_POSTINGS_A_TERM", 1)
    wanted = await memory.add("The database pool leaks under pgbouncer")
    for number in range(200):
        await memory.add(f"The database pool, note {number}")

    assert (await memory.found("database pool pgbouncer"))[0] == wanted


async def test_a_large_limit_returns_every_match(memory):
    added = {await memory.add(f"Invoice batch {number}") for number in range(150)}

    assert set(await memory.found("invoice", limit=1000)) == added


@pytest.mark.model
async def test_a_paraphrase_is_found_without_a_shared_word(memory):
    wanted = await memory.add("Users were signed out because the session cookie expired early.")
    await memory.add(POOL)
    await memory.embedded()

    assert await memory.injected("why do people keep losing their login?") == [wanted]


@pytest.mark.model
async def test_a_turn_without_a_vector_can_come_first(memory):
    for number in range(100):
        await memory.add(f"Connection number {number} to the database was slow")
    await memory.embedded()
    fresh = await memory.add(POOL)

    assert (await memory.injected("Why is the connection pool sized at twelve?"))[0] == fresh
