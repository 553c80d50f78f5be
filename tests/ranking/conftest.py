import itertools
import time

import anyio
import pytest

from cognee_memd.base.problems import Problems
from cognee_memd.base.project import Project
from cognee_memd.language.requests import understand
from cognee_memd.memory.audience import Audience
from cognee_memd.memory.episodes import Memory as Known
from cognee_memd.recall import at_prompt
from cognee_memd.search import model
from cognee_memd.search.ranking import Ranker
from cognee_memd.store import index, sessions, turns
from cognee_memd.store.database import Store
from tests.bench.recall import fetch_model
from tests.store.deriving import derive_waiting

DATASET = "test"


class Memory:
    """A real store and ranker, in this process."""

    def __init__(self, path):
        self.problems = Problems()
        self.store = Store(path, self.problems)
        self.ranker = Ranker(self.store, self.problems)
        self._ids = (f"t{number}" for number in itertools.count())

    async def add(self, prompt, answer="", **options):
        """Store a turn without waking the ranker, so that it has no vector yet."""
        return await self.store.write(add_turn, next(self._ids), prompt, answer, **options)

    async def embedded(self):
        while (await self.ranker.progress()).waiting:  # noqa: ASYNC110
            await anyio.sleep(0.02)

    async def forget(self, *gone):
        await self.store.write(turns.forget, gone, 0.0)
        self.ranker.drop(list(gone))
        while not await self.store.write(index.purge):
            pass

    async def hits(self, query, dataset=DATASET, project="", limit=10):
        return (await self.ranker.search(query, dataset, project, limit)).best_first

    async def found(self, query, **options):
        return [hit.turn for hit in await self.hits(query, **options)]

    async def injected(self, prompt):
        request = understand(prompt)
        shelves = await self.ranker.shelves(request, DATASET, "")
        recalled, _ = await at_prompt.select(
            Known(self.store), Audience(DATASET, Project()), request, shelves
        )
        return [hit.turn for item in recalled for hit in item.hits]


def add_turn(db, id, prompt, answer, session="", dataset=DATASET, project="", at=None, steps=()):
    at = at or time.time()
    origin = sessions.Origin(host="test", dataset=dataset, project=Project(project, project))
    seq = sessions.find_or_add(db, session or id, origin, at, live=False).seq
    turn = turns.add(db, id, seq, at, "", prompt, answer)
    for step in steps:
        turns.add_step(db, seq, turn, step, at)
    turns.close(db, seq, turn)
    derive_waiting(db)
    return turn


@pytest.fixture(scope="session")
def model_env():
    env = fetch_model()
    assert env, f"{model.REPOSITORY} cannot be fetched"
    return env


@pytest.fixture
async def memory(request, tmp_path, monkeypatch):
    """With the model for tests marked `model`, and otherwise without."""
    env = {"HF_HOME": str(tmp_path)}
    if request.node.get_closest_marker("model"):
        env = request.getfixturevalue("model_env")
    monkeypatch.setenv("HF_HOME", env["HF_HOME"])
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.delenv("HF_HUB_CACHE", raising=False)
    memory = Memory(tmp_path / "memory.db")
    async with anyio.create_task_group() as tasks:
        tasks.start_soon(memory.store.run)
        tasks.start_soon(memory.ranker.run)
        yield memory
        tasks.cancel_scope.cancel()
    await memory.store.close()


@pytest.fixture(params=["keywords", pytest.param("model", marks=pytest.mark.model)])
async def settle(request, memory):
    """Runs a test both ways. Await it after adding turns."""
    return memory.embedded if request.param == "model" else anyio.lowlevel.checkpoint
