"""Works out rules and lessons again as soon as they change, so that no hook has to."""

from contextlib import suppress

import anyio

from cognee_memd.base.jobs import Changes
from cognee_memd.memory.lessons import Lessons
from cognee_memd.recall.at_prompt import scored
from cognee_memd.search.ranking import Ranker

QUIET_SECONDS = 0.1  # an import changes them all the time, so its end is waited for


async def run(lessons: Lessons, ranker: Ranker) -> None:
    while True:
        await lessons.outdated.wait()
        await until_quiet(lessons.outdated)
        for audience in list(lessons.askers.values()):
            if wanted := scored(await lessons.in_force(audience)):
                await ranker.index_lessons(audience.dataset, wanted)


async def until_quiet(changes: Changes) -> None:
    with suppress(TimeoutError):
        while True:
            with anyio.fail_after(QUIET_SECONDS):
                await changes.wait()
