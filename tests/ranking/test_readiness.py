import anyio
import pytest

from cognee_memd.base.project import Project
from cognee_memd.domain.lessons import Lesson, Quote
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.episodes import Memory
from cognee_memd.recall import readiness
from cognee_memd.recall.at_prompt import scored
from cognee_memd.search import ranking
from cognee_memd.store import lessons, rules
from tests.harness import DECISION
from tests.ranking.conftest import DATASET

pytestmark = pytest.mark.anyio

RULE = "Always use pnpm, never npm."
RETRIES = Lesson(
    id="retries",
    kind="decision",
    statement="Checkout is retried twice.",
    quotes=[Quote("t0", "user", DECISION)],
)


async def test_a_prompt_finds_new_rules_and_lessons_worked_out(memory, monkeypatch):
    known, chat = Memory(memory.store), Audience(DATASET, Project("shop"), session=9, chat="new")
    await memory.add(DECISION, project="shop")
    assert await known.lessons.in_force(chat) == []
    indexed, build = anyio.Event(), memory.ranker.index_lessons

    async def index_lessons(*arguments):
        await build(*arguments)
        indexed.set()

    monkeypatch.setattr(memory.ranker, "index_lessons", index_lessons)
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(readiness.run, known.lessons, memory.ranker)
        await memory.add(RULE, project="shop")
        await memory.store.write(lessons.save, DATASET, RETRIES)
        await indexed.wait()
        tasks.cancel_scope.cancel()

    for module, name in (rules, "settled"), (lessons, "reaching"), (ranking, "lesson_index"):
        monkeypatch.delattr(module, name)
    in_force = await known.lessons.in_force(chat)
    assert [each.statement for each in in_force] == [RULE, RETRIES.statement]
    assert (await build(DATASET, scored(in_force))).scores(["checkout"], None)[0] > 0.2
