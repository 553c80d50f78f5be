import pytest

from cognee_memd.language.requests import understand
from tests.harness import DECISION, QUESTION
from tests.ranking.conftest import DATASET

pytestmark = pytest.mark.anyio

HISTORY = [
    ("run the tests", "All 212 tests pass."),
    ("commit and push it", "Committed and pushed to main."),
    ("Why is the image so large?", "The Docker image kept the apt cache; it is now removed."),
    ("Use zstd for the archives", "Done: it unpacks four times faster than gzip."),
]
ROUTINE = ["run the tests", "Run the tests again, please", "commit and push it", "ok", "retry"]
UNRELATED = [
    "How do I centre a div in Safari?",
    "What is the capital of Mongolia?",
    "run the tests for the invoice exporter",
    "为什么数据库连接很慢",
]


@pytest.mark.parametrize("others", [0, 4, 500])
async def test_the_reason_is_handed_over_and_nothing_else_is(memory, settle, others):
    decision = await memory.add(DECISION)
    for number in range(others):
        await memory.add(*HISTORY[number % len(HISTORY)], session=f"s{number // 10}")
    await settle()

    assert await memory.injected(QUESTION) == [decision]
    assert [prompt for prompt in ROUTINE + UNRELATED if await memory.injected(prompt)] == []


@pytest.mark.parametrize("others", [4, 200])
async def test_in_a_grown_store_a_later_task_is_searched_for_only_if_its_words_match(
    memory, settle, others
):
    decision = await memory.add(DECISION)
    for number in range(others):
        await memory.add(*HISTORY[number % len(HISTORY)], session=f"s{number // 10}")
    await settle()

    async def best(prompt, earlier="Tidy the imports"):
        shelves = await memory.ranker.shelves(understand(prompt, earlier), DATASET, "")
        return shelves["chats"].best_first[0].turn if shelves else None

    loose = "Give the checkout page a darker banner, with rounded corners and a serif font"
    assert await best("Raise the checkout retries against the test gateway") == decision
    assert await best(loose, earlier=None) == decision
    assert await best("Why did we choose that for the checkout page's serif banner?") == decision
    is_young = others == 4
    assert await best(loose) == (decision if is_young else None)
    assert bool(await best("commit and push it")) == is_young


async def test_search_still_shows_what_a_routine_prompt_matches(memory):
    turn = await memory.add(*HISTORY[0])

    assert await memory.found("run the tests") == [turn]


async def test_a_question_about_the_past_needs_few_words(memory, settle):
    *_, zstd = [await memory.add(*turn) for turn in HISTORY]
    revert = await memory.add("Revert the release", "Reverted: it corrupted the ledger.")
    await settle()

    assert await memory.injected("why zstd?") == [zstd]
    assert await memory.injected("Why did we revert the release?") == [revert]


async def test_texts_are_not_related_by_sharing_a_script(memory, settle):
    turn = await memory.add("我们把结账重试次数设为两次，因为第三次会让网关过载。")
    await settle()

    assert await memory.injected("为什么结账重试次数是两次？") == [turn]
    assert await memory.injected("为什么网关会过载?") == [turn]
    assert await memory.injected("我们的网站用什么字体？") == []
